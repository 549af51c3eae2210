from dlkit.inverse.problem import Point
from dlkit.teach.exercises import all_exercises

assert figure_1.sizes[1] == 512
assert 2 * 128 * (256 * 128 // 32) > 250_000
codes, entries, _ = figure_1.sizes
assert figure_1.matrix[-codes:, codes : codes + entries].nnz > 0.99 * codes * entries
assert figure_1.matrix[: codes // 2, -codes // 2 :].nnz == 0

assert np.allclose(np.linalg.solve(kkt_toy, [3, 6, 1]), [2.6, 1.6, 0.4])
one_pixel = Point(
    dl.noisy_problem(dl.Average(1), [[5]], 1, alpha=2, eps=1e-10),
    np.array([[1.0]]),
    np.array([[2.0]]),
)
assert np.allclose(matrices.kkt_matrix(linearise(one_pixel)).toarray(), kkt_toy)
by_library = lagrangian_derivatives(one_pixel, np.array([[5.0]]), np.zeros((1, 1)))
assert np.allclose(np.ravel(by_library), [-3, -6, -1])

# The exercises' formulas solve the whole system, without the mixed terms and with them.
exercises = all_exercises()
for case in exercises["reduced_dictionary_step"].cases():
    Phi_, U_, H_, g_D_, *sides = case
    for name, mixed in {"reduced_dictionary_step": 0, "step_with_mixed_terms": 1}.items():
        whole = np.block(
            [
                [Phi_.T @ Phi_, mixed * Phi_.T @ U_, H_],
                [mixed * U_.T @ Phi_, U_.T @ U_, g_D_.T],
                [H_, g_D_, 0 * H_],
            ]
        )
        dD = np.linalg.solve(whole, -np.concatenate(sides))[len(H_) : -len(H_)]
        assert np.allclose(exercises[name].solution(*case), dD)

# Each stage's labels tell the truth about its numbers.
assert kkt.shape == (120, 120)
Phi_, U_ = matrices.Phi_matrix(start.point).toarray(), matrices.U_matrix(start.point).toarray()
K_ = -Phi_ @ np.linalg.solve(H, g_D)
meaning = {
    "0": 0,
    "I": np.eye(48),
    "H": H,
    "gᴅ": g_D,
    "gᴅᵀ": g_D.T,
    "ΦᵀΦ": Phi_.T @ Phi_,
    "UᵀU": U_.T @ U_,
    "H⁻¹gᴅ": np.linalg.solve(H, g_D),
    "ΦᵀKₛ": Phi_.T @ K_,
    "H⁻¹ΦᵀKₛ": np.linalg.solve(H, Phi_.T @ K_),
    "UᵀU + KₛᵀKₛ": U_.T @ U_ + K_.T @ K_,
}
for _, _, numbers, labels in stages:
    for row, row_labels in zip(numbers, labels, strict=True):
        for part, label in zip((of_u, of_D, of_lam), row_labels, strict=True):
            assert np.allclose(row[:, part], meaning[label], atol=1e-8), label
assert np.all(middle_1[:, of_D] != 0)

for push in np.linspace(0, 0.2, 11):
    direct, *answers = three_answers(push)
    right, printed = (np.linalg.norm(dD - direct) / np.linalg.norm(direct) for dD in answers)
    assert right < 1e-7
    assert printed > 0.01 if push else printed < 1e-7

assert np.linalg.matrix_rank(reduced, tol=1e-9) <= 256
after = [value for _, value in damped.values()]
assert after[0] > 1.8 * here.loss and min(after) < 0.5 * here.loss
assert abs(after[-1] / here.loss - 1) < 0.05

assert runs["1"][1].point.violation > 0.1
assert runs["1"][20].loss < 0.99 * true_losses["1"][20]
assert all(state.point.violation < 1e-3 for name in "23" for state in runs[name])
assert true_losses["2"][20] < true_losses["3"][20] < true_losses["1"][20]
feasible = runs["2"][5]
assert np.allclose(sqp.reduced_rhs(linearise(feasible.point), feasible.L), -feasible.L.D, atol=1e-3)

dct_1, dct_2, dct_many, _, features_2, features_many = table_1
assert dct_many.validation_reduction > 0.3 and 0 < features_many.validation_reduction < 0.15
assert all(
    row.training_reduction - row.validation_reduction < 0.12 for row in (dct_many, features_many)
)
assert features_2.training_reduction > 0.5 and features_2.validation_reduction < 0
assert dct_1.training_reduction < dct_2.training_reduction - 0.15
assert all(row.psnr["after"] < row.psnr["Tikhonov"] + 0.2 for row in table_1)
