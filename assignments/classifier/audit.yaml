accept:
  "LogisticRegression.fit: self.coef_ = np.ones(X.shape[1])": Any start is allowed.
  "LogisticRegression.fit: self.intercept_ = 1.0": Any start is allowed.
  "LogisticRegression.predict: return np.asarray(X @ self.coef_ + self.intercept_ >= 0, dtype=int)": A tie may go either way.
