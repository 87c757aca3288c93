"""Other tools' solvers for the problems of `ncnn cs recover`."""
