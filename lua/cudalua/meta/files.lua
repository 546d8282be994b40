---@meta

---@class cudalua
local cuda = {}

---NumPy's `.npy` files.
cuda.npy = {}

---Reads a `.npy` file into a new array. A structured type becomes a struct.
---@param path string
---@return cudalua.Array
function cuda.npy.load(path) end

---Writes an array to a `.npy` file. If this fails, the old file is unchanged.
---@param path string
---@param a cudalua.Array A vector's lanes become a last axis.
function cuda.npy.save(path, a) end

---PNG and JPEG files, as arrays of height × width (× channels). Floats run from 0 to 1.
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

---Writes a PNG or JPEG file, as the extension says. If this fails, the old file is unchanged.
---@param path string
---@param a cudalua.Array Of `uint8`, `uint16`, `bool` or floats, or vectors of them.
function cuda.image.save(path, a) end

---How to draw a line plot.
---@class cudalua.PlotOptions
---@field title? string A line of text above the plot.
---@field file? string An `.svg` file to write, in place of printing.

---Draws a line through the points, in the terminal or as SVG. NaN and infinities leave gaps.
---@param x cudalua.Array|number[] If it is left out, x is 1, 2, 3 and so on.
---@param y cudalua.Array|number[]
---@param options? cudalua.PlotOptions
---@overload fun(y: cudalua.Array|number[], options?: cudalua.PlotOptions)
function cuda.plot(x, y, options) end

---How to draw an image or a heat map.
---@class cudalua.ShowOptions
---@field colormap? "viridis"|"inferno"|"magma"|"coolwarm"|"gray" The colours of a heat map.
---@field file? string A `.png` file to write, in place of printing.

---Draws an image, or a heat map with its colour scale, in the terminal or as PNG.
---@param a cudalua.Array|table Rows × columns for a heat map; with 2 to 4 channels, an image.
---@param options? cudalua.ShowOptions
function cuda.show(a, options) end
