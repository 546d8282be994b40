-- cuda.image: picture files and filters.
return require "cudalua.lazy"({}, {
  ["cudalua.image.filters"] = "convolve gaussian box sobel median erode dilate opening closing",
  ["cudalua.image.label"] = "label",
  ["cudalua.image.resize"] = "resize",
  ["cudalua.io.image"] = "load save encode decode",
})
