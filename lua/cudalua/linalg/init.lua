-- `cuda.linalg`.
return require "cudalua.lazy"({}, {
  ["cudalua.linalg.systems"] = "solve inv det slogdet matrix_power",
  ["cudalua.linalg.factors"] = "cholesky qr eigh eigvalsh",
  ["cudalua.linalg.singular"] = "svd svdvals pinv lstsq matrix_rank",
  ["cudalua.linalg.norms"] = "matrix_norm vector_norm",
  ["cudalua.linalg.products"] = "trace diagonal outer cross tensordot vecdot",
})
