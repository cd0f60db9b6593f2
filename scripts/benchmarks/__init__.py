"""One module for each benchmark: bench_NAME.py, with a run(bench) function."""
