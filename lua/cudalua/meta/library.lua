---@meta

---@class cudalua
local cuda = {}

---@class cudalua.Array
local Array = {}

---One axis or a list of them, from 1, or from -1 for the last.
---@alias cudalua.Axes integer|integer[]

---Options of a call that works along an axis.
---@class cudalua.AxisOptions: cudalua.OutOptions
---@field axis? cudalua.Axes The same as the argument `axis`.

---Makes zeros with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.zeros_like(a, options) end
Array.zeros_like = cuda.zeros_like

---Makes ones with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.ones_like(a, options) end
Array.ones_like = cuda.ones_like

---Makes uninitialised elements with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.empty_like(a, options) end
Array.empty_like = cuda.empty_like

---Makes one value in every element, with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param value number|boolean|table
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.full_like(a, value, options) end
Array.full_like = cuda.full_like

---Options of `meshgrid`.
---@class cudalua.GridOptions
---@field indexing? "xy"|"ij" With "xy", the default, the first vector runs along the second axis and the second along the first.
---@field out? cudalua.Array[] An array to write for each vector.

---Gives a grid of coordinates for each vector.
---@param x cudalua.Array
---@param ... cudalua.Array|cudalua.GridOptions More vectors, and then any options.
---@return cudalua.Array ...
function cuda.meshgrid(x, ...) end
Array.meshgrid = cuda.meshgrid

---Options of a call that chooses a diagonal.
---@class cudalua.DiagonalOptions: cudalua.OutOptions
---@field k? integer The same as the argument `k`.

---Gives matrices with zeros above a diagonal. Axes before the last two are batches.
---@param a cudalua.Array
---@param k? integer The diagonal: 0, the default, is the main one, and 1 is just above it.
---@param options? cudalua.DiagonalOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.DiagonalOptions): cudalua.Array
function cuda.tril(a, k, options) end
Array.tril = cuda.tril

---Gives matrices with zeros below a diagonal. Axes before the last two are batches.
---@param a cudalua.Array
---@param k? integer The diagonal: 0, the default, is the main one, and 1 is just above it.
---@param options? cudalua.DiagonalOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.DiagonalOptions): cudalua.Array
function cuda.triu(a, k, options) end
Array.triu = cuda.triu

---Gives the matrix that has a vector on a diagonal, or a copy of a matrix's diagonal.
---@param a cudalua.Array
---@param k? integer The diagonal: 0, the default, is the main one, and 1 is just above it.
---@param options? cudalua.DiagonalOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.DiagonalOptions): cudalua.Array
function cuda.diag(a, k, options) end
Array.diag = cuda.diag

---Repeats an array to a shape, by the rules of broadcasting. The result is a new array, not a view,
---and takes no memory inside a fused expression.
---@param a cudalua.Array
---@param shape cudalua.Shape
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.broadcast_to(a, shape, options) end
Array.broadcast_to = cuda.broadcast_to

---Joins arrays along an axis, in their common dtype.
---@param list cudalua.Array[]
---@param axis? integer The first, by default.
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(list: cudalua.Array[], options: cudalua.OutOptions): cudalua.Array
function cuda.concat(list, axis, options) end

---Joins arrays of one shape along a new axis, in their common dtype.
---@param list cudalua.Array[]
---@param axis? integer The first, by default.
---@param options? cudalua.AxisOptions
---@return cudalua.Array
---@overload fun(list: cudalua.Array[], options: cudalua.AxisOptions): cudalua.Array
function cuda.stack(list, axis, options) end

---Gives a list of the views at each index of an axis, which they lack.
---@param a cudalua.Array
---@param axis? integer|cudalua.AxisOptions The first, by default.
---@return cudalua.Array[]
function cuda.unstack(a, axis) end
Array.unstack = cuda.unstack

---Gives a view without axes of length 1.
---@param a cudalua.Array
---@param axis? cudalua.Axes By default, every axis of length 1.
---@return cudalua.Array
function cuda.squeeze(a, axis) end
Array.squeeze = cuda.squeeze

---Gives a view with new axes of length 1.
---@param a cudalua.Array
---@param axis? cudalua.Axes Their places in the view. The first, by default.
---@return cudalua.Array
function cuda.expand_dims(a, axis) end
Array.expand_dims = cuda.expand_dims

---Gives a view with some axes in new places. The others keep their order.
---@param a cudalua.Array
---@param source cudalua.Axes
---@param destination cudalua.Axes
---@return cudalua.Array
function cuda.moveaxis(a, source, destination) end
Array.moveaxis = cuda.moveaxis

---Gives a view with the elements in reverse order.
---@param a cudalua.Array
---@param axis? cudalua.Axes By default, every axis.
---@return cudalua.Array
function cuda.flip(a, axis) end
Array.flip = cuda.flip

---Shifts the elements towards the end. Those that leave come in again at the start.
---@param a cudalua.Array
---@param shift integer|integer[] One for all the axes, or one for each. It may be negative.
---@param axis? cudalua.Axes Without it, the array is shifted as if it were flat.
---@param options? cudalua.AxisOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, shift: integer|integer[], options: cudalua.AxisOptions): cudalua.Array
function cuda.roll(a, shift, axis, options) end
Array.roll = cuda.roll

---Repeats each element. `repeat` is a keyword of Lua.
---@param a cudalua.Array
---@param count integer|integer[]|cudalua.Array One for all the elements, or one for each.
---@param axis? integer Without it, the result is flat.
---@param options? cudalua.AxisOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, count: integer|integer[]|cudalua.Array, options: cudalua.AxisOptions): cudalua.Array
function cuda.repeat_(a, count, axis, options) end
Array.repeat_ = cuda.repeat_

---Repeats the whole array.
---@param a cudalua.Array
---@param counts integer|integer[] How often, along each of the last axes. A longer list adds axes in front.
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.tile(a, counts, options) end
Array.tile = cuda.tile

---Options of `pad`.
---@class cudalua.PadOptions: cudalua.OutOptions
---@field mode? "constant"|"edge"|"reflect"|"symmetric"|"wrap" The same as the argument `mode`.
---@field constant_values? number|boolean|table The one value of the mode "constant"; zero by default.

---Adds elements before and after each axis.
---@param a cudalua.Array
---@param width integer|integer[]|integer[][] One number, `{before, after}`, or such a pair for each axis.
---@param mode? "constant"|"edge"|"reflect"|"symmetric"|"wrap" "reflect" mirrors about the last element, and "symmetric" repeats it too.
---@param options? cudalua.PadOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, width: integer|integer[]|integer[][], options: cudalua.PadOptions): cudalua.Array
function cuda.pad(a, width, mode, options) end
Array.pad = cuda.pad

---Options of `sort`.
---@class cudalua.SortOptions: cudalua.AxisOptions
---@field descending? boolean Put the greatest first, and NaN before them.

---Options of `argsort`.
---@class cudalua.ArgsortOptions: cudalua.SortOptions
---@field base? 0|1 The first index: 1 by default, or 0 as in CUDA C.

---Gives a copy that is sorted along an axis, with NaN as the greatest value.
---@param a cudalua.Array
---@param axis? integer The last, by default.
---@param options? cudalua.SortOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.SortOptions): cudalua.Array
function cuda.sort(a, axis, options) end
Array.sort = cuda.sort

---Gives the `int64` indices that would sort an axis. Equal elements keep their order, and NaN is
---the greatest value.
---@param a cudalua.Array
---@param axis? integer The last, by default.
---@param options? cudalua.ArgsortOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ArgsortOptions): cudalua.Array
function cuda.argsort(a, axis, options) end
Array.argsort = cuda.argsort

---Options of `topk`.
---@class cudalua.TopOptions
---@field axis? integer The same as the argument `axis`.
---@field largest? boolean False gives the least elements, least first.
---@field base? 0|1 The first index: 1 by default, or 0 as in CUDA C.
---@field out? cudalua.Array|cudalua.Array[] The array to write, or one for each result.

---Gives the `k` greatest elements along an axis, greatest first, and their indices. NaN is the
---greatest value, and the earlier of equal elements wins.
---@param a cudalua.Array
---@param k integer
---@param axis? integer The last, by default.
---@param options? cudalua.TopOptions
---@return cudalua.Array values
---@return cudalua.Array indices
---@overload fun(a: cudalua.Array, k: integer, options: cudalua.TopOptions): cudalua.Array, cudalua.Array
function cuda.topk(a, k, axis, options) end
Array.topk = cuda.topk

---Gives the elements at a list of indices, along an axis or in the flattened array. An index out of
---range is an error.
---@param a cudalua.Array
---@param indices cudalua.Array|table Integers, in any shape.
---@param axis? integer From 1, or from -1 for the last.
---@param options? cudalua.IndexOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, indices: cudalua.Array|table, options: cudalua.IndexOptions): cudalua.Array
function cuda.take(a, indices, axis, options) end
Array.take = cuda.take

---Writes values at a list of indices into the flattened array. If an index is repeated, its last
---value is written. If one is out of range, nothing is written.
---@param a cudalua.Array
---@param indices cudalua.Array|table Integers, in any shape.
---@param values cudalua.Operand|table They broadcast to the shape of the indices.
---@param options? { base: 0|1 }
function cuda.put(a, indices, values, options) end
Array.put = cuda.put

---Gives the elements, or the rows, where a mask is true.
---@param a cudalua.Array
---@param mask cudalua.Array|table Booleans, in the shape of the array or of its leading axes.
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.filter(a, mask, options) end
Array.filter = cuda.filter

---Options of `take_along_axis`.
---@class cudalua.TakeOptions: cudalua.IndexOptions
---@field axis? integer The same as the argument `axis`.

---Gives, for each line along an axis, the elements at that line's own indices, such as those from
---`argsort`. An index out of range is an error.
---@param a cudalua.Array
---@param indices cudalua.Array|table Integers, with as many axes as the array. The other axes broadcast.
---@param axis? integer The last, by default.
---@param options? cudalua.TakeOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, indices: cudalua.Array|table, options: cudalua.TakeOptions): cudalua.Array
function cuda.take_along_axis(a, indices, axis, options) end
Array.take_along_axis = cuda.take_along_axis

---Options of `nonzero`.
---@class cudalua.NonzeroOptions
---@field base? 0|1 The first index: 1 by default, or 0 as in CUDA C.
---@field out? cudalua.Array|cudalua.Array[] The array to write, or one for each result.

---Gives the indices of the elements that are true or not zero: an `int64` vector for each axis.
---@param a cudalua.Array
---@param options? cudalua.NonzeroOptions
---@return cudalua.Array ...
function cuda.nonzero(a, options) end
Array.nonzero = cuda.nonzero

---Options of `count_nonzero`.
---@class cudalua.CountOptions: cudalua.AxisOptions
---@field axes? integer[] Reduce these axes.
---@field keepdims? boolean Keep each reduced axis, with one element.

---Counts the elements that are true or not zero.
---@param a cudalua.Array
---@param axis? cudalua.Axes Without it, the result is a Lua value.
---@param options? cudalua.CountOptions
---@return cudalua.Array|integer
---@overload fun(a: cudalua.Array, options: cudalua.CountOptions): cudalua.Array|integer
function cuda.count_nonzero(a, axis, options) end
Array.count_nonzero = cuda.count_nonzero

---Options of `searchsorted`.
---@class cudalua.SearchOptions: cudalua.IndexOptions
---@field side? "left"|"right" The same as the argument `side`.
---@field sorter? cudalua.Array|table The indices that sort the array, if it is not sorted itself.

---Gives the index that each value would have if it were inserted in a sorted vector. A vector that
---is not sorted is an error.
---@param a cudalua.Array|table
---@param values cudalua.Array|table|number A number gives a Lua integer.
---@param side? "left"|"right" Before the elements that equal it, which is the default, or after them.
---@param options? cudalua.SearchOptions
---@return cudalua.Array|integer
---@overload fun(a: cudalua.Array|table, values: cudalua.Array|table|number, options: cudalua.SearchOptions): cudalua.Array|integer
function cuda.searchsorted(a, values, side, options) end
Array.searchsorted = cuda.searchsorted

---Options of `isin`.
---@class cudalua.IsinOptions: cudalua.OutOptions
---@field invert? boolean Tell whether it is absent instead.

---Tells for each element whether it equals one of the values. NaN equals nothing.
---@param a cudalua.Array|table|number A number gives a Lua boolean.
---@param values cudalua.Array|table|number
---@param options? cudalua.IsinOptions
---@return cudalua.Array|boolean
function cuda.isin(a, values, options) end
Array.isin = cuda.isin

---Options of `unique`. Each of the first three adds a result, in this order.
---@class cudalua.UniqueOptions
---@field return_index? boolean The first index of each distinct element in the flattened array.
---@field return_inverse? boolean For each element, its index among the distinct ones.
---@field return_counts? boolean How often each occurs.
---@field base? 0|1 The first index: 1 by default, or 0 as in CUDA C.
---@field out? cudalua.Array|cudalua.Array[] The array to write, or one for each result.

---Gives the distinct elements in ascending order. Every NaN counts as one, which comes last.
---@param a cudalua.Array
---@param options? cudalua.UniqueOptions
---@return cudalua.Array values
---@return cudalua.Array ...
function cuda.unique(a, options) end
Array.unique = cuda.unique

---Options of `median`.
---@class cudalua.MedianOptions: cudalua.CountOptions
---@field skipnan? boolean Leave NaN out. Otherwise it makes the result NaN.

---Gives the middle element, or the mean of the middle two.
---@param a cudalua.Array
---@param axis? cudalua.Axes Without it, the result is a Lua value.
---@param options? cudalua.MedianOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array, options: cudalua.MedianOptions): cudalua.Array|number
function cuda.median(a, axis, options) end
Array.median = cuda.median

---Options of `quantile`.
---@class cudalua.QuantileOptions: cudalua.MedianOptions
---@field method? "linear"|"lower"|"higher"|"nearest"|"midpoint" What to give between two elements.

---Gives the value below which a fraction of the elements lie.
---@param a cudalua.Array
---@param q cudalua.Array|table|number From 0 to 1. The axes of a list or an array come first in the result.
---@param axis? cudalua.Axes Without it, the result is a Lua value.
---@param options? cudalua.QuantileOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array, q: cudalua.Array|table|number, options: cudalua.QuantileOptions): cudalua.Array|number
function cuda.quantile(a, q, axis, options) end
Array.quantile = cuda.quantile

---Options of `histogram`.
---@class cudalua.HistogramOptions
---@field low? number The same as the argument `low`.
---@field high? number The same as the argument `high`.
---@field out? cudalua.Array|cudalua.Array[] For the counts, or a list for them and the edges.

---Counts the elements in bins of equal width, as `int64`. The last bin includes `high`, and NaN is
---in none.
---@param a cudalua.Array
---@param bins integer
---@param low? number By default, the least element.
---@param high? number By default, the greatest.
---@param options? cudalua.HistogramOptions
---@return cudalua.Array counts
---@return cudalua.Array edges The `bins + 1` limits of the bins, as `float64`.
---@overload fun(a: cudalua.Array, bins: integer, options: cudalua.HistogramOptions): cudalua.Array, cudalua.Array
function cuda.histogram(a, bins, low, high, options) end
Array.histogram = cuda.histogram

---Options of `bincount`. With `out`, its length is the number of bins.
---@class cudalua.BincountOptions: cudalua.OutOptions
---@field weights? cudalua.Array|table The same as the argument `weights`.
---@field minlength? integer The least number of bins.
---@field base? 0|1 The value of the first bin: 0 by default, or 1 for indices and labels from 1.

---Counts how often each integer from 0 to the greatest occurs, as `int64`. So the first element of
---the result counts the zeros.
---@param a cudalua.Array
---@param weights? cudalua.Array|table What each element adds in place of 1. The sums are `float64`.
---@param options? cudalua.BincountOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.BincountOptions): cudalua.Array
function cuda.bincount(a, weights, options) end
Array.bincount = cuda.bincount

---Options of `cov`.
---@class cudalua.CovOptions: cudalua.OutOptions
---@field y? cudalua.Array The same as the argument `y`.
---@field rowvar? boolean False if the variables are columns.
---@field ddof? number The sums are divided by the number of observations less this; 1 by default.

---Gives the covariance matrix of variables, each of which is a row of observations. One vector
---gives a Lua number.
---@param a cudalua.Array
---@param y? cudalua.Array More variables.
---@param options? cudalua.CovOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array, options: cudalua.CovOptions): cudalua.Array|number
function cuda.cov(a, y, options) end
Array.cov = cuda.cov

---Options of `diff`.
---@class cudalua.DiffOptions: cudalua.AxisOptions
---@field n? integer The same as the argument `n`.
---@field prepend? cudalua.Array|table|number Joined to the start of the axis first.
---@field append? cudalua.Array|table|number Joined to its end.

---Gives each element less the one before it. For booleans, it tells whether they differ.
---@param a cudalua.Array
---@param n? integer How often to do so; once by default.
---@param axis? integer The last, by default.
---@param options? cudalua.DiffOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.DiffOptions): cudalua.Array
function cuda.diff(a, n, axis, options) end
Array.diff = cuda.diff

---Options of `interp`.
---@class cudalua.InterpOptions: cudalua.OutOptions
---@field left? number The result before the first sample; by default, its height.
---@field right? number The result after the last sample; by default, its height.

---Gives the heights at `x` of the straight lines between samples.
---@param x cudalua.Array|table|number A number gives a Lua number.
---@param xp cudalua.Array|table The places of the samples, in ascending order.
---@param fp cudalua.Array|table Their heights.
---@param options? cudalua.InterpOptions
---@return cudalua.Array|number
function cuda.interp(x, xp, fp, options) end
Array.interp = cuda.interp
