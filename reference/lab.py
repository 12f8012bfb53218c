# %% [markdown]
# # Lab: logistic regression with scikit-learn
#
# Replace each `...` with your answer, and keep the names as they are. Do not round your answers, and do not
# use an answer's name again for something else. The grader runs every cell from top to bottom and ignores
# saved outputs, so restart the kernel and run all cells before you hand in.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

# %% [markdown]
# ## 1. Why not a straight line?
#
# Eleven students studied for an exam. The last one studied far longer than the rest. A model's *cutoff* is
# the number of hours at which its output is 0.5.
#
# Fit `LinearRegression()` to the first ten students, and again to all eleven. Store three numbers in
# `line_results`: the first fit's cutoff, the second fit's cutoff, and the second fit's output at 40 hours.
# Do the same with `LogisticRegression()`, whose output is the probability of passing, for
# `logistic_results`. Which model does the outlier move, and which output is no probability?

# %%
hours = np.array([[0.5], [1.0], [2.0], [3.0], [3.5], [4.5], [5.0], [6.0], [7.5], [8.0], [40.0]])
passed = np.array([0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1])

# %%
# BEGIN SOLUTION
groups = (hours[:-1], passed[:-1]), (hours, passed)
lines = [LinearRegression().fit(*group) for group in groups]
line_cutoffs = [(0.5 - line.intercept_) / line.coef_[0] for line in lines]
line_results = [*line_cutoffs, lines[1].predict(hours)[-1]]
curves = [LogisticRegression().fit(*group) for group in groups]
logistic_cutoffs = [-curve.intercept_[0] / curve.coef_[0, 0] for curve in curves]
logistic_results = [*logistic_cutoffs, curves[1].predict_proba(hours)[-1, 1]]
# END SOLUTION

# %% [markdown]
# ## 2. Two losses along one weight
#
# Take a model with one weight and no intercept: $p_i = 1 / (1 + e^{-w x_i})$. Write its mean squared error,
# the mean of $(p_i - y_i)^2$, and its mean cross-entropy, the mean of
# $-y_i \log p_i - (1 - y_i) \log (1 - p_i)$ with the natural logarithm.


# %%
def squared_error(w: float, x: np.ndarray, y: np.ndarray) -> float:
    """Return the mean squared error. w is one number, and x and y have shape (n,)."""
    # BEGIN SOLUTION
    return float(np.mean((1 / (1 + np.exp(-w * x)) - y) ** 2))
    # END SOLUTION


def cross_entropy(w: float, x: np.ndarray, y: np.ndarray) -> float:
    """Return the mean cross-entropy. w is one number, and x and y have shape (n,)."""
    # BEGIN SOLUTION
    return float(np.mean(np.logaddexp(0, w * x) - y * w * x))
    # END SOLUTION


# %% [markdown]
# ## 3. Convex or not?
#
# Evaluate each loss on `toy_x` and `toy_y` at every value in `weight_grid`. For values $f_0, f_1, \dots$ the
# *second differences* are $f_{k-1} - 2 f_k + f_{k+1}$, and a convex function has no negative one.
#
# Store the lowest second difference of the squared error, and that of the cross-entropy, in that order, in
# `lowest_bends`. Which loss is convex? It helps to plot both.

# %%
toy_x = np.array([-2.0, -1.0, -0.5, 0.5, 1.0, 2.0])
toy_y = np.array([0, 0, 1, 0, 1, 1])
weight_grid = np.linspace(-4, 4, 17)

# %%
# BEGIN SOLUTION
profiles = [[loss(w, toy_x, toy_y) for w in weight_grid] for loss in (squared_error, cross_entropy)]
lowest_bends = np.diff(profiles, n=2).min(axis=1)
# END SOLUTION

# %% [markdown]
# ## 4. Learning rates
#
# Write gradient descent for this one weight. Start at $w = 0$, and at each step subtract `rate` times the
# derivative of the mean cross-entropy.


# %%
def descend(x: np.ndarray, y: np.ndarray, rate: float, n_steps: int) -> float:
    """Return the weight after exactly n_steps steps."""
    # BEGIN SOLUTION
    w = 0.0
    for _ in range(n_steps):
        w -= rate * float(np.mean((1 / (1 + np.exp(-w * x)) - y) * x))
    return w
    # END SOLUTION


# %% [markdown]
# For each of the `rates`, take 20 steps on `toy_x` and `toy_y`. Store the cross-entropies of the four final
# weights in `final_losses`, and the rate that ends lowest in `best_rate`. What goes wrong at each end?

# %%
rates = [0.03, 0.3, 3.0, 16.0]

# %%
# BEGIN SOLUTION
final_losses = [cross_entropy(descend(toy_x, toy_y, rate, 20), toy_x, toy_y) for rate in rates]
best_rate = rates[int(np.argmin(final_losses))]
# END SOLUTION

# %% [markdown]
# ## 5. Splitting the breast-cancer data
#
# In scikit-learn's copy, class 1 is benign. We are looking for malignant tumours, so here **1 is malignant**.
#
# Split `X` and `y` into 70% for training and 30% for testing, in a way that gives both parts the same share
# of malignant tumours by design, not by luck. Use 42 as the random state, so that you can compare your
# figures with others'.

# %%
cancer = load_breast_cancer()
X, y, feature_names = cancer.data, 1 - cancer.target, cancer.feature_names

# %%
# BEGIN SOLUTION
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=42, stratify=y)
# END SOLUTION

# %% [markdown]
# ## 6. Scaling
#
# Standardise both parts: from each feature subtract a mean, and divide by a standard deviation. The test part
# stands for patients whom you have not yet seen, so nothing may be learned from it.

# %%
# BEGIN SOLUTION
scaler = StandardScaler().fit(X_train)
X_train_scaled = scaler.transform(X_train)
X_test_scaled = scaler.transform(X_test)
# END SOLUTION

# %% [markdown]
# ## 7. The model
#
# Fit a `LogisticRegression` with the default penalty and `C` to the scaled training part. Call it `model`.

# %%
# BEGIN SOLUTION
model = LogisticRegression().fit(X_train_scaled, y_train)
# END SOLUTION

# %% [markdown]
# ## 8. How good is it?
#
# Find out how `model` does on patients whom it has not seen. Store its confusion matrix,
# `[[TN, FP], [FN, TP]]`, in `confusion`, and the area under its ROC curve in `model_auc`.

# %%
# BEGIN SOLUTION
test_scores = model.predict_proba(X_test_scaled)[:, 1]
confusion = metrics.confusion_matrix(y_test, model.predict(X_test_scaled))
model_auc = metrics.roc_auc_score(y_test, test_scores)
# END SOLUTION

# %% [markdown]
# ## 9. The ROC curve
#
# Draw the ROC curve of `model` on the test part as a line, through every threshold. Label the axes "False
# positive rate" and "True positive rate". Store the figure, its axes or scikit-learn's display in
# `roc_figure`.

# %%
# BEGIN SOLUTION
roc_figure, roc_axes = plt.subplots(figsize=(5, 4))
false_rates, true_rates, _ = metrics.roc_curve(y_test, test_scores)
roc_axes.plot(false_rates, true_rates)
roc_axes.set(xlabel="False positive rate", ylabel="True positive rate")
# END SOLUTION

# %% [markdown]
# ## 10. Moving the threshold
#
# Call a tumour malignant when its probability is at least `threshold`. Find the highest `threshold`, to
# within 0.01, that gives a recall of at least 99% on the **training** part. Then store the precision and the
# recall that it gives on the **test** part, in that order, in `threshold_scores`.

# %%
# BEGIN SOLUTION
malignant_scores = np.sort(model.predict_proba(X_train_scaled)[y_train == 1, 1])
threshold = malignant_scores[len(malignant_scores) // 100]
called = test_scores >= threshold
threshold_scores = np.mean(y_test[called]), np.mean(called[y_test == 1])
# END SOLUTION

# %% [markdown]
# ## 11. Which features matter?
#
# The features share one scale, so their coefficients can be compared. Store all 30 `feature_names` in
# `ranking`, from the strongest influence on the score of `model`, in either direction, to the weakest.

# %%
# BEGIN SOLUTION
ranking = feature_names[np.argsort(-np.abs(model.coef_[0]))]
# END SOLUTION

# %% [markdown]
# ## 12. A rare illness
#
# In this made-up screening, 5% of people are `ill`, and a cheap test has `flagged` some people. Store the
# accuracy and the recall, in that order and as fractions, of a baseline that calls everybody healthy in
# `baseline_scores`, and those of the cheap test in `screening_scores`.

# %%
screening = pd.read_csv("screening.csv")

# %%
# BEGIN SOLUTION
ill, flagged = screening["ill"].to_numpy(), screening["flagged"].to_numpy()
baseline_scores = np.mean(ill == 0), 0.0
screening_scores = np.mean(ill == flagged), np.mean(flagged[ill == 1])
# END SOLUTION

# %% [markdown]
# Which of the two would you use, and by which metric would you judge them? Explain in two to four sentences.
# Write after the label in the next cell, and leave the label as it is.

# %% [markdown]
# **Answer (metric_choice):** I would use the cheap test, and judge by recall together with precision. The
# baseline has the higher accuracy only because 95% of people are healthy, and it finds nobody who is ill.
# A missed illness costs far more than a second test.

# %% [markdown]
# ## 13. XOR
#
# In these made-up points, opposite corners share a class. Fit `LogisticRegression()` to all of them, and
# call it `xor_linear`. Then fit `xor_model`, a pipeline that makes polynomial features of degree 2 and passes
# them to a logistic regression. It must take the two raw features, and get at least 90% of new points right.

# %%
xor_table = pd.read_csv("xor.csv")
xor_X, xor_y = xor_table[["x1", "x2"]].to_numpy(), xor_table["label"].to_numpy()

# %%
# BEGIN SOLUTION
xor_linear = LogisticRegression().fit(xor_X, xor_y)
xor_model = make_pipeline(PolynomialFeatures(2), LogisticRegression()).fit(xor_X, xor_y)
# END SOLUTION

# %% [markdown]
# ## 14. The decision boundary
#
# Draw the points, with each class in its own colour or marker, and the decision boundary of `xor_model` over
# their whole range, as a line or as coloured regions. Put `x1` across and `x2` up, and label both axes. Store
# the figure, its axes or scikit-learn's display in `boundary_figure`. This grid may help.

# %%
across, up = np.meshgrid(np.linspace(-2.2, 4.2, 50), np.linspace(-1.2, 3.2, 50))

# %%
# BEGIN SOLUTION
heights = xor_model.decision_function(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
boundary_figure, boundary_axes = plt.subplots(figsize=(5, 4))
boundary_axes.contour(across, up, heights, levels=[0], colors="black")
boundary_axes.scatter(xor_X[:, 0], xor_X[:, 1], c=xor_y, cmap="coolwarm")
boundary_axes.set(xlabel="x1", ylabel="x2")
# END SOLUTION
