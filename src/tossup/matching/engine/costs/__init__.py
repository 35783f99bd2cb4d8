"""The kernels that score a lobby."""
