title: "Lab: logistic regression with scikit-learn"
submission: lab.ipynb
preload:
  - matplotlib.pyplot
  - pandas
  - sklearn.datasets
  - sklearn.inspection
  - sklearn.linear_model
  - sklearn.metrics
  - sklearn.model_selection
  - sklearn.pipeline
  - sklearn.preprocessing
data:
  students: [screening.csv, xor.csv]
tolerance: {rtol: 1e-4, atol: 1e-6}
limits: {cpu_seconds: 3, load_seconds: 10}

# Here a value is the solution, so public checks look only at an answer's form.
questions:
  outlier:
    title: Why not a straight line?
    points: 8
    names: [line_results, logistic_results]
    # Allows reading a cutoff from a fine grid.
    tolerance: {rtol: 0, atol: 0.02}
    public: test_public.py::test_outlier
    checks: test_losses.py::test_*_results

  losses:
    title: Two losses along one weight
    points: 6
    names: [squared_error, cross_entropy]
    public: [test_public.py::test_squared_error, test_public.py::test_cross_entropy]
    checks: [test_losses.py::test_squared_error, test_losses.py::test_cross_entropy]

  lowest_bends:
    title: Convex or not?
    points: 4
    tolerance: {rtol: 1e-3, atol: 5e-5}
    public: test_public.py::test_bends
    checks: test_losses.py::test_bends

  descend:
    title: Descent along one weight
    points: 4
    public: test_public.py::test_descent
    checks: test_losses.py::test_descent

  learning_rates:
    title: Learning rates
    points: 4
    names: [final_losses, best_rate]
    tolerance: {rtol: 1e-3}
    public: test_public.py::test_rates
    checks:
      - {select: "test_losses.py::test_final_losses", weight: 3}
      - test_losses.py::test_best_rate

  split:
    title: The split
    points: 7
    names: [X_train, X_test, y_train, y_test]
    public: test_public.py::test_split
    checks:
      - {select: "test_cancer.py::test_split_sizes", weight: 3}
      - {select: "test_cancer.py::test_split_shares", weight: 4}

  scaling:
    title: Scaling
    points: 8
    names: [X_train_scaled, X_test_scaled]
    # A standard deviation may divide by n or by n - 1, which differ by 0.13%.
    tolerance: {rtol: 2e-3, atol: 1e-4}
    public: test_public.py::test_scaling
    checks: test_cancer.py::test_scaled_*

  model:
    title: The model
    points: 6
    # Solvers stop at slightly different weights.
    tolerance: {rtol: 0, atol: 0.03}
    public: test_public.py::test_model
    checks: test_cancer.py::test_model

  confusion:
    title: The confusion matrix
    points: 5
    public: test_public.py::test_confusion
    checks: test_cancer.py::test_confusion

  model_auc:
    title: The area under the ROC curve
    points: 5
    # The training part's area is often very near the test part's.
    tolerance: {rtol: 0, atol: 6e-5}
    public: test_public.py::test_area
    checks: test_cancer.py::test_area

  roc_figure:
    title: The ROC curve
    points: 6
    figure: roc_figure
    public: test_public.py::test_roc_figure
    checks:
      - {select: "test_figures.py::test_roc_curve", weight: 5}
      - test_figures.py::test_roc_labels

  threshold:
    title: Moving the threshold
    points: 6
    names: [threshold, threshold_scores]
    public: test_public.py::test_threshold
    checks:
      - {select: "test_cancer.py::test_threshold", weight: 2}
      - test_cancer.py::test_threshold_scores

  ranking:
    title: Which features matter?
    points: 4
    public: test_public.py::test_ranking
    checks: test_cancer.py::test_ranking

  rare_illness:
    title: A rare illness
    points: 4
    names: [baseline_scores, screening_scores]
    public: test_public.py::test_screening
    checks: test_screening.py

  metric_choice:
    title: Choosing a metric
    points: 10
    written: true

  xor:
    title: XOR
    points: 7
    names: [xor_linear, xor_model]
    tolerance: {rtol: 0, atol: 0.02}
    public: test_public.py::test_xor
    checks:
      - {select: "test_xor.py::test_linear", weight: 2}
      - {select: "test_xor.py::test_held_out", weight: 5}

  boundary_figure:
    title: The decision boundary
    points: 6
    figure: boundary_figure
    public: test_public.py::test_boundary_figure
    checks:
      - {select: "test_figures.py::test_boundary", weight: 4}
      - test_figures.py::test_points
      - test_figures.py::test_boundary_labels
