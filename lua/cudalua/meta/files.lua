---@meta

---@class cudalua
local cuda = {}

---NumPy's `.npy` files.
cuda.npy = {}

---How to load a `.npy` file.
---@class cudalua.NpyOptions
---@field dtype? cudalua.Dtype Converts the array, as `astype` does.

---Reads a `.npy` file into a new array. A structured type becomes a struct.
---@param path string
---@param options? cudalua.NpyOptions
---@return cudalua.Array
function cuda.npy.load(path, options) end

---Writes an array to a `.npy` file. If this fails, the old file is unchanged.
---@param path string
---@param a cudalua.Array A vector's lanes become a last axis.
function cuda.npy.save(path, a) end

---NumPy's `.npz` files of named arrays. They need libzip.
cuda.npz = {}

---How to load a file of named arrays.
---@class cudalua.NamedOptions
---@field names? string[] Loads only these arrays.
---@field dtype? cudalua.Dtype Converts each array, as `astype` does.

---Reads an `.npz` file, compressed or not, into a table from name to array.
---@param path string
---@param options? cudalua.NamedOptions
---@return table<string, cudalua.Array>
function cuda.npz.load(path, options) end

---How to save an `.npz` file.
---@class cudalua.NpzOptions
---@field compress? boolean Deflates the arrays, as `savez_compressed` does.

---Writes a table from name to array as an `.npz` file. If this fails, the old file is unchanged.
---@param path string
---@param arrays table<string, cudalua.Array>
---@param options? cudalua.NpzOptions
function cuda.npz.save(path, arrays, options) end

---Safetensors files of named arrays. They need the Lua module dkjson.
cuda.safetensors = {}

---Reads a safetensors file into a table from name to array.
---@param path string
---@param options? cudalua.NamedOptions
---@return table<string, cudalua.Array> arrays
---@return table<string, string>? metadata If the file has any.
function cuda.safetensors.load(path, options) end

---How to save a safetensors file.
---@class cudalua.SafetensorsOptions
---@field metadata? table<string, string> Text to keep in the header.

---Writes a table from name to array as a safetensors file. If this fails, the old file is unchanged.
---@param path string
---@param arrays table<string, cudalua.Array> A vector's lanes become a last axis.
---@param options? cudalua.SafetensorsOptions
function cuda.safetensors.save(path, arrays, options) end

---Pictures, as arrays of height × width (× channels): filters, and PNG and JPEG files, whose floats
---run from 0 to 1.
cuda.image = {}

---How to load a picture. Options that are left out are taken from the file.
---@class cudalua.ImageOptions
---@field channels? integer 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGB and alpha.
---@field dtype? string `"uint8"`, `"uint16"`, a float, or a vector of them with a lane for each channel.

---Reads a PNG or JPEG file, whatever its name. One channel gives an array of two axes.
---@param path string
---@param options? cudalua.ImageOptions
---@return cudalua.Array
function cuda.image.load(path, options) end

---Decodes the bytes of a PNG or JPEG file, as `cuda.image.load` would the file.
---@param bytes string
---@param options? cudalua.ImageOptions
---@return cudalua.Array
function cuda.image.decode(bytes, options) end

---How to encode a picture.
---@class cudalua.EncodeOptions
---@field quality? integer Of a JPEG, from 1 to 100. The default is 95.

---Writes a PNG or JPEG file, as the extension says. If this fails, the old file is unchanged.
---@param path string
---@param a cudalua.Array Of `uint8`, `uint16`, `bool` or floats, or vectors of them.
---@param options? cudalua.EncodeOptions
function cuda.image.save(path, a, options) end

---Gives the bytes that `cuda.image.save` would write.
---@param a cudalua.Array
---@param format "png"|"jpeg"|"jpg"
---@param options? cudalua.EncodeOptions
---@return string
function cuda.image.encode(a, format, options) end

---One series of a plot.
---@class cudalua.Series
---@field x? cudalua.Array|number[] By default 1, 2, 3 and so on. For bars, it may be a histogram's edges.
---@field y cudalua.Array|number[]
---@field label? string Its name in the legend.
---@field kind? "line"|"scatter"|"bar"

---How to draw a plot.
---@class cudalua.PlotOptions
---@field title? string A line of text above the plot.
---@field xlabel? string Text beneath the x axis.
---@field ylabel? string Text beside the y axis.
---@field logx? boolean Makes the x axis logarithmic.
---@field logy? boolean Makes the y axis logarithmic.
---@field kind? "line"|"scatter"|"bar" For each series that names none. The default is a line.
---@field file? string An `.svg` or `.png` file to write, in place of printing.
---@field format? "svg"|"png" Without `file`, the call returns the bytes in place of printing.

---Draws lines, dots or bars, in the terminal or as SVG or PNG. NaN and infinities leave gaps.
---@param x cudalua.Array|number[] If it is left out, x is 1, 2, 3 and so on.
---@param y cudalua.Array|number[]
---@param options? cudalua.PlotOptions
---@return string? bytes With `format` and no `file`.
---@overload fun(y: cudalua.Array|number[], options?: cudalua.PlotOptions): string?
---@overload fun(series: cudalua.Series[]|cudalua.Array[]|cudalua.Series, options?: cudalua.PlotOptions): string?
function cuda.plot(x, y, options) end

---How to draw an image or a heat map.
---@class cudalua.ShowOptions
---@field colormap? "viridis"|"inferno"|"magma"|"coolwarm"|"gray" The colours of a heat map.
---@field range? number[] `{low, high}`: the values at the ends of the scale.
---@field title? string A line of text above the picture.
---@field file? string An `.svg` or `.png` file to write, in place of printing.
---@field format? "svg"|"png" Without `file`, the call returns the bytes in place of printing.

---Draws an image, or a heat map with its colour scale, in the terminal or as SVG or PNG.
---@param a cudalua.Array|table Rows × columns for a heat map; with 2 to 4 channels, an image.
---@param options? cudalua.ShowOptions
---@return string? bytes With `format` and no `file`.
function cuda.show(a, options) end
