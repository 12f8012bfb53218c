from sklearn.linear_model import LogisticRegression


def make_converged_model(C, **settings):
    """Return a model that is fitted to many digits. `C` is the inverse of the regularization strength."""
    return LogisticRegression(tol=1e-10, max_iter=5000, alpha=1 / C, **settings)
