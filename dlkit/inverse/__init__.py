"""Paper D: inverse problems solved with a dictionary, and dictionaries designed for them.

m is a true image, d = J m + noise its data, and x = Phi u the image recovered from the codes u.
D is (pixels, atoms) and u is (atoms, patches), so `D @ u` holds one patch per column. Images, data
and codes may all have one more axis in front, for a stack of examples.

Read it in this order.

1. Recovering an image (sections 2 and 3): `operators` (J), `layout` (Phi), `problem` (the objective
   and its gradient) and `forward` (IRLS and Newton). `risk` scores the result, `baselines` holds
   what it has to beat, and `features` makes a dictionary to start from.
2. Training the dictionary (section 4): `derivatives` (the Lagrangian), `matrices` (the same,
   assembled), `adjoint` (the gradient), then `sqp` and `descent` (the three strategies), and
   `training`, which runs any of them in one call.
3. `linear/`, the linear algebra behind each Newton step. A first reading can skip it.
4. `design/`, which goes beyond the paper: training that beats the baselines with no settings.
"""
