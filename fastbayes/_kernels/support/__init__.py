"""What kernels are built from: compilation, array types, intrinsics, prefetching and hashes."""
