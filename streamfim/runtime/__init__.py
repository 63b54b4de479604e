"""What every stage runs on: kernels, the memory budget, scratch, threads and the profile."""
