"""A real Slurm cluster in containers, for Molecule, pytest, the benchmarks and `make lab`."""
