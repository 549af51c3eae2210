"""`design`: a dictionary for your own inverse problem, trained by paper D's adjoint gradient.

Read it in this order.

1. `estimators` turns data into an image, and an image's error into a gradient for the atoms.
2. `examples` splits and crops the images, and `task` gathers all that one job needs.
3. `rivals` tunes the baselines, and `steps` moves the atoms.
4. `fit` is the call itself, and `model` is what it returns.
5. `own_operator`, `sensor` and `losses` take the user's own J and loss; `stand_ins` saves them.
"""
