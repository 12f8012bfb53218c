accept:
  "X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=43, stratify=y)": Any random state will do.
  "threshold = malignant_scores[len(malignant_scores) // 101]": It picks the same sample.
  "called = test_scores > threshold": No test sample's probability equals the threshold.
  'boundary_axes.contour(across, up, heights, levels=[1], colors="black")': The boundary is judged by the points that lie clear of it, so that coarse grids and bands pass.
