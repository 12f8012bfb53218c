accept:
  "train_one_vs_rest: W = np.ones((X.shape[1], n_classes))": Only the minimum counts, not the start.
  "train_one_vs_rest: for _ in range(n_iters - 1):": Only the minimum counts, not the number of steps.
