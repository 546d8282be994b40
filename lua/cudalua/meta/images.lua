---@meta

---@class cudalua
local cuda = {}

---Options of a filter.
---@class cudalua.FilterOptions
---@field edge? "reflect"|"nearest"|"wrap"|number What lies past the edges. By default the picture is reflected.
---@field out? cudalua.Array Where to put the result. It may be the picture itself.

---Convolves each channel with the weights. An integer picture gives floats.
---@param a cudalua.Array Height × width (× channels), or a signal of one axis.
---@param weights cudalua.Array|table Rows × columns, of any size.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.convolve(a, weights, options) end

---Blurs with a Gaussian that is cut off at four sigmas. An integer picture is rounded.
---@param a cudalua.Array
---@param sigma number|number[] In pixels: one for both axes, or one for each.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.gaussian(a, sigma, options) end

---Gives the mean of the window around each pixel. An integer picture is rounded.
---@param a cudalua.Array
---@param size integer|integer[] The window's side, or its height and width.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.box(a, size, options) end

---Gives the slope along an axis, by Sobel's filter. An integer picture gives floats.
---@param a cudalua.Array
---@param axis integer 1 for downwards, 2 for rightwards.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.sobel(a, axis, options) end

---Gives the median of the window around each pixel: of an even number, the upper of the middle two.
---@param a cudalua.Array
---@param size integer|table|cudalua.Array The window's side, its height and width, or a mask of rows × columns.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.median(a, size, options) end

---Gives the least value of the window around each pixel, which shrinks bright objects.
---@param a cudalua.Array
---@param size integer|table|cudalua.Array A size or a mask, as for `median`.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.erode(a, size, options) end

---Gives the greatest value of the window around each pixel, which grows bright objects.
---@param a cudalua.Array
---@param size integer|table|cudalua.Array A size or a mask, as for `median`. A lone pixel grows into the mask.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.dilate(a, size, options) end

---Erodes and then dilates, which removes bright objects that the window does not fit in.
---@param a cudalua.Array
---@param size integer|table|cudalua.Array A size or a mask, as for `median`.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.opening(a, size, options) end

---Dilates and then erodes, which fills dark holes that the window does not fit in.
---@param a cudalua.Array
---@param size integer|table|cudalua.Array A size or a mask, as for `median`.
---@param options? cudalua.FilterOptions
---@return cudalua.Array
function cuda.image.closing(a, size, options) end

---Options of `resize`.
---@class cudalua.ResizeOptions
---@field order? 0|1 0 takes the nearest pixel. 1, the default, interpolates linearly.
---@field antialias? boolean Whether shrinking averages all the old pixels. True by default, with order 1.
---@field edge? "reflect"|"nearest"|"wrap"|number What lies past the edges.
---@field out? cudalua.Array

---Gives the picture at another size. An integer picture is rounded.
---@param a cudalua.Array
---@param shape integer[] The new height and width.
---@param options? cudalua.ResizeOptions
---@return cudalua.Array
function cuda.image.resize(a, shape, options) end

---Options of `label`.
---@class cudalua.LabelOptions
---@field connectivity? 4|8 With 8, pixels that touch at a corner are connected too. 4 by default.
---@field edge? "reflect"|"nearest"|"wrap"|0 With `"wrap"`, objects go on across opposite edges.
---@field out? cudalua.Array

---Numbers the connected objects of pixels that are not 0, from 1, in the order of their first pixels.
---@param a cudalua.Array
---@param options? cudalua.LabelOptions
---@return cudalua.Array labels `int32`, with 0 for the background; `int64` from 2^31 pixels on.
---@return integer count The number of objects. In a graph, it is an array of one element.
function cuda.image.label(a, options) end
