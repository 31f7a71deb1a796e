"""The lock format, the solvers, and every lock that gpuimg stores."""
