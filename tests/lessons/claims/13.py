from dlkit.teach.exercises import all_exercises

assert np.abs(J(exact_fit - brain)).max() < 1e-6 and np.abs(exact_fit - brain).max() > 0.1

assert np.allclose(codes_for(-1, 1.44), [0.9, 1.6]) and np.isclose(A_toy @ [0.9, 1.6], 1.82)
sharp = codes_for(curve_xis[:, None], 0.01)
crossing_code = sharp[np.argmin(np.abs(sharp @ A_toy - 1.82))]
assert crossing_code[0] < 0.1 * crossing_code[1]

assert all(np.abs(conditions[k]).max() < 1e-7 for k in (0, 2, 3, 4))
assert np.abs(point.u / point.t).max() > 0.9
assert np.isclose(slopes["predicted with A p = 0"], slopes["measured"], rtol=1e-3)
assert slopes["predicted without it"] * slopes["measured"] < 0
assert np.abs(noiseless_derivatives(point, m, p_alone, 0 * s)[0]).max() < 1e-7

assert missed[2:4].max() < 1e-4 and missed[:, 2:4].max() < 1e-4
assert np.sum(missed > 1e-4) == np.sum(missed > 0.01) == 5 and missed[4, 1] > 0.99

Q = matrices.kkt_matrix(jac_irls, 0.01).toarray()
spectrum = np.linalg.eigvalsh(Q)
assert len(Q) == 704 and np.allclose(Q, Q.T) and spectrum[0] < 0 < spectrum[-1]
at_one_per_cent = {mu: errors[mu][np.argmax(run[2] < 0.01)] for mu, run in watched.items()}
assert min(at_one_per_cent.values()) > 0.1 and at_one_per_cent[0.001] > 2 * at_one_per_cent[1]

# Reordered, the five blocks are the three of D16.
Phi_ = matrices.Phi_matrix(point).toarray()
U_ = matrices.U_matrix(point).toarray()
at_u, at_D, at_p, at_s, at_xi = parts
W_, A_, Z_, JU_ = (Q[np.ix_(row, column)] for column in (at_u, at_D) for row in (at_p, at_s))
wide, H_, g_D_ = all_exercises()["five_blocks_as_three"].solution(Phi_, W_, A_, Z_, JU_)
three = np.block(
    [
        [wide.T @ wide, 0 * g_D_, H_],
        [0 * g_D_.T, U_.T @ U_ + 0.01 * np.eye(D.size), g_D_.T],
        [H_, g_D_, 0 * H_],
    ]
)
order = np.concatenate([at_u, at_xi, at_D, at_p, at_s])
assert np.allclose(Q[np.ix_(order, order)], three)
assert np.allclose(Z_, matrices.T_matrix(point, problem.back(point.xi)).toarray())

assert np.linalg.norm(eliminated[100] - direct) < 1e-5 * np.linalg.norm(direct)
assert errors[0.01][99] > 0.5
early = sqp.reduced_step(jac_irls, L, 0.01, unit_atoms=False, iterations=1)
assert np.abs(np.delete(Q @ matrices.kkt_vector(jac_irls, early) - b, at_D)).max() < 1e-7

assert np.abs(J(np.hstack(dl.dct_atoms(4, 16).T[1:].reshape(-1, 4, 4)))).max() < 1e-12
means = np.kron(J(piece), np.ones((4, 4)))
for angle, x in fits["Exact fit"].items():
    assert np.allclose(np.abs(x - means), np.tan(np.radians(angle)) * means, atol=1e-6)
assert fits["α = 0.01"][89].max() < 0.01
assert loss(fits["α = 0.01"][45], piece) > 5 * loss(fits["α = 0.01"][0], piece)
assert "rank-deficient" in refusal

(row,) = table_4
assert row.reductions.min() > 0 and row.validation_reduction < 0.25
assert row.psnr["after"] < row.psnr["Tikhonov"]

# The open exercise: the noisy problem approaches the noiseless one.
nearly = dl.noisy_problem(problem.J, problem.data, 4, alpha=1e-6, eps=0.01)
nearly_exact = dl.reconstruct(nearly, D).image
assert np.allclose(nearly_exact, point.x, atol=1e-3)
assert np.allclose((problem.J(nearly_exact) - problem.data) / 1e-6, point.xi, atol=0.01)
