---@meta

---@class cudalua
local cuda = {}

---Linear algebra. The last two axes hold a matrix, and any before them a batch. A result that is
---one value is a Lua value. Factorisations need cuSOLVER on a GPU, and LAPACK on the emulator.
cuda.linalg = {}

---Where to write.
---@class cudalua.LinalgOptions
---@field out? cudalua.Array|cudalua.Array[] A list, with an array for each result, if there are several.

---Gives the `x` for which `a:matmul(x)` is `b`. A singular matrix is an error.
---@param a cudalua.Array
---@param b cudalua.Array|table One vector, or matrices whose columns are the right-hand sides.
---@param options? cudalua.LinalgOptions
---@return cudalua.Array
function cuda.linalg.solve(a, b, options) end

---How to fit.
---@class cudalua.LstsqOptions: cudalua.LinalgOptions
---@field rcond? number Singular values below this share of the largest count as zero. By default it is the longer side times the epsilon of `float64`.

---Gives the shortest `x` that brings `a:matmul(x)` nearest to `b`.
---@param a cudalua.Array
---@param b cudalua.Array|table One vector, or matrices whose columns are the right-hand sides.
---@param options? cudalua.LstsqOptions
---@return cudalua.Array x
---@return cudalua.Array|number residuals The sum of the squared errors, for each right-hand side.
---@return cudalua.Array|integer rank
---@return cudalua.Array values The singular values of `a`.
function cuda.linalg.lstsq(a, b, options) end

---Gives the inverse. A singular matrix is an error.
---@param a cudalua.Array
---@param options? cudalua.LinalgOptions
---@return cudalua.Array
function cuda.linalg.inv(a, options) end

---What counts as zero.
---@class cudalua.RankOptions: cudalua.LinalgOptions
---@field rtol? number Singular values below this share of the largest. By default it is the longer side times the dtype's epsilon.

---Gives the pseudo-inverse.
---@param a cudalua.Array
---@param options? cudalua.RankOptions
---@return cudalua.Array
function cuda.linalg.pinv(a, options) end

---Counts the singular values that are not zero.
---@param a cudalua.Array
---@param options? cudalua.RankOptions
---@return cudalua.Array|integer
function cuda.linalg.matrix_rank(a, options) end

---Gives the determinant.
---@param a cudalua.Array
---@param options? cudalua.LinalgOptions
---@return cudalua.Array|number
function cuda.linalg.det(a, options) end

---Gives the determinant's sign and the logarithm of its size, which does not overflow.
---@param a cudalua.Array
---@param options? cudalua.LinalgOptions
---@return cudalua.Array|number sign
---@return cudalua.Array|number logarithm
function cuda.linalg.slogdet(a, options) end

---Gives a power of a square matrix.
---@param a cudalua.Array
---@param n integer A negative one raises the inverse.
---@param options? cudalua.LinalgOptions
---@return cudalua.Array
function cuda.linalg.matrix_power(a, n, options) end

---Which factor to give.
---@class cudalua.CholeskyOptions: cudalua.LinalgOptions
---@field upper? boolean Reads the upper triangle, and gives the upper factor.

---Gives the lower triangular factor of a positive definite matrix, from its lower triangle.
---@param a cudalua.Array
---@param options? cudalua.CholeskyOptions
---@return cudalua.Array
function cuda.linalg.cholesky(a, options) end

---How much of Q to give.
---@class cudalua.QrOptions: cudalua.LinalgOptions
---@field mode? "reduced"|"complete" As many columns as the shorter side (the default), or a square.

---Gives a matrix with orthonormal columns and an upper triangular one, whose product is `a`.
---@param a cudalua.Array
---@param options? cudalua.QrOptions
---@return cudalua.Array q
---@return cudalua.Array r
function cuda.linalg.qr(a, options) end

---How much of U and V to give.
---@class cudalua.SvdOptions: cudalua.LinalgOptions
---@field full_matrices? boolean Squares, by default; with false, only as many vectors as there are values.

---Gives the singular value decomposition.
---@param a cudalua.Array
---@param options? cudalua.SvdOptions
---@return cudalua.Array u Its columns are the left vectors.
---@return cudalua.Array values The largest comes first.
---@return cudalua.Array vh Its rows are the conjugates of the right vectors.
function cuda.linalg.svd(a, options) end

---Gives the singular values, the largest first.
---@param a cudalua.Array
---@param options? cudalua.LinalgOptions
---@return cudalua.Array
function cuda.linalg.svdvals(a, options) end

---Gives the eigenvalues and eigenvectors of a symmetric or Hermitian matrix. It reads
---the lower triangle.
---@param a cudalua.Array
---@param options? cudalua.LinalgOptions
---@return cudalua.Array values The least comes first.
---@return cudalua.Array vectors They are its columns.
function cuda.linalg.eigh(a, options) end

---Gives only the eigenvalues of `eigh`.
---@param a cudalua.Array
---@param options? cudalua.LinalgOptions
---@return cudalua.Array
function cuda.linalg.eigvalsh(a, options) end

---Which norm of a matrix.
---@class cudalua.MatrixNormOptions: cudalua.LinalgOptions
---@field ord? "fro"|"nuc"|number Frobenius (the default); nuclear; or 1, 2 or `math.huge`, with either sign.
---@field keepdims? boolean

---Gives the norm of a matrix.
---@param a cudalua.Array
---@param options? cudalua.MatrixNormOptions
---@return cudalua.Array|number
function cuda.linalg.matrix_norm(a, options) end

---Which norm of a vector.
---@class cudalua.VectorNormOptions: cudalua.LinalgOptions
---@field ord? number 2 by default. `math.huge` gives the largest size, and 0 counts what is not zero.
---@field axis? integer|integer[] All by default.
---@field axes? integer|integer[] The same as `axis`.
---@field keepdims? boolean

---Gives the norm of the vectors along some axes.
---@param a cudalua.Array
---@param options? cudalua.VectorNormOptions
---@return cudalua.Array|number
function cuda.linalg.vector_norm(a, options) end

---Which diagonal.
---@class cudalua.OffsetOptions: cudalua.LinalgOptions
---@field offset? integer Above the main one if positive, and below if negative.

---Which diagonal to sum, and how.
---@class cudalua.TraceOptions: cudalua.OffsetOptions
---@field dtype? string That of the terms and of their sum.

---Gives the sum of a diagonal.
---@param a cudalua.Array
---@param options? cudalua.TraceOptions
---@return cudalua.Array|number
function cuda.linalg.trace(a, options) end

---Gives a copy of a diagonal.
---@param a cudalua.Array
---@param options? cudalua.OffsetOptions
---@return cudalua.Array
function cuda.linalg.diagonal(a, options) end

---Gives the product of each element of one vector with each of another.
---@param a cudalua.Array
---@param b cudalua.Array
---@param options? cudalua.LinalgOptions
---@return cudalua.Array
function cuda.linalg.outer(a, b, options) end

---Where the vectors lie.
---@class cudalua.VectorAxisOptions: cudalua.LinalgOptions
---@field axis? integer The last by default. The other axes broadcast.

---Gives the cross products of vectors of three elements. It also takes two values such as
---`cuda.float3(x, y, z)`, in kernels too.
---@param a cudalua.Array|table
---@param b cudalua.Array|table
---@param options? cudalua.VectorAxisOptions
---@return cudalua.Array
function cuda.linalg.cross(a, b, options) end

---Gives the dot products of the conjugate of `a` with `b`.
---@param a cudalua.Array
---@param b cudalua.Array
---@param options? cudalua.VectorAxisOptions
---@return cudalua.Array|number
function cuda.linalg.vecdot(a, b, options) end

---Which axes to sum over.
---@class cudalua.TensordotOptions: cudalua.LinalgOptions
---@field axes? integer|integer[][] That many of the last of `a` and the first of `b`, 2 by default; or a list for each.

---Sums the products of two arrays over pairs of axes.
---@param a cudalua.Array
---@param b cudalua.Array
---@param options? cudalua.TensordotOptions
---@return cudalua.Array|number
function cuda.linalg.tensordot(a, b, options) end
