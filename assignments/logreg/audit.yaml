accept:
  "predict: return (predict_proba(X, w) >= threshold).astype(int)": The task lets a tie go either way.
