-- `cuda.fft`.
return require "cudalua.lazy"({}, {
  ["cudalua.fft.transforms"] = "fft ifft rfft irfft fftn ifftn rfftn irfftn",
  ["cudalua.fft.frequencies"] = "fftfreq rfftfreq fftshift ifftshift",
})
