"""Solving with the Hessian H of the forward problem.

Begin with `systems`, which chooses the way. `band` and `columns` factorise H by Woodbury's
identity, for patches that are coupled and for patches that are alone. `krylov` iterates.
"""
