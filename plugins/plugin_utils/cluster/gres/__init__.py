"""A node's GPUs, as slurm.conf, gres.conf and the controller each have them."""
