"""Correct solutions. Each section is run after the reference's source, and replaces what it defines."""

# %% pandas, another split and solver, and scikit-learn's displays
from sklearn.inspection import DecisionBoundaryDisplay

frame = pd.DataFrame(X, columns=feature_names)
X_train, X_test, y_train, y_test = train_test_split(frame, pd.Series(y), train_size=0.7, stratify=y)
X_train_scaled = (X_train - X_train.mean()) / X_train.std()
X_test_scaled = (X_test - X_train.mean()) / X_train.std()
model = LogisticRegression(solver="newton-cg", max_iter=10000).fit(X_train_scaled, y_train)
confusion = pd.crosstab(y_test, model.predict(X_test_scaled))
roc_figure = metrics.RocCurveDisplay.from_estimator(model, X_test_scaled, y_test, plot_chance_level=True)
model_auc = roc_figure.roc_auc
_, recalls, cuts = metrics.precision_recall_curve(y_train, model.predict_proba(X_train_scaled)[:, 1])
threshold = cuts[recalls[:-1] >= 0.99].max()
called = model.predict_proba(X_test_scaled)[:, 1] >= threshold
threshold_scores = metrics.precision_score(y_test, called), metrics.recall_score(y_test, called)
ranking = pd.Series(model.coef_[0], feature_names).abs().sort_values(ascending=False).index
boundary_figure = DecisionBoundaryDisplay.from_estimator(xor_model, xor_X, xlabel="x1", ylabel="x2")
xor_table.plot.scatter("x1", "x2", c="label", colormap="bwr", ax=boundary_figure.ax_)

# %% By hand in numpy, with steps and regions of predicted classes
shuffled = np.random.default_rng(7).permutation(len(y))
held = np.concatenate([shuffled[y[shuffled] == k][: int(0.3 * np.sum(y == k))] for k in (0, 1)])
X_test, y_test, X_train, y_train = X[held], y[held], np.delete(X, held, axis=0), np.delete(y, held)
X_train_scaled, X_test_scaled = ((part - X_train.mean(0)) / X_train.std(0) for part in (X_train, X_test))
model = LogisticRegression(max_iter=1000).fit(X_train_scaled, y_train)
scores = X_test_scaled @ model.coef_[0] + model.intercept_
confusion = [[int(np.sum((y_test == row) & ((scores > 0) == column))) for column in (0, 1)] for row in (0, 1)]
model_auc = np.mean(scores[y_test == 1][:, None] > scores[y_test == 0])
in_order = np.r_[-1, y_test[np.argsort(-scores)]]
roc_figure = plt.figure()
plt.step(
    np.cumsum(in_order == 0) / np.sum(y_test == 0), np.cumsum(in_order == 1) / y_test.sum(), where="post"
)
plt.plot([0, 1], [0, 1], "k--")
plt.xlabel("1 - specificity")
plt.ylabel("Sensitivity")
malignant = model.predict_proba(X_train_scaled[y_train == 1])[:, 1]
threshold = max(cut for cut in np.arange(0, 1, 0.01) if np.mean(malignant >= cut) >= 0.99)
called = 1 / (1 + np.exp(-scores)) >= threshold
threshold_scores = [np.sum(called & (y_test == 1)) / total for total in (called.sum(), y_test.sum())]
ranking = [name for _, name in sorted(zip(-abs(model.coef_[0]), feature_names, strict=True))]
across, up = np.meshgrid(np.linspace(-2, 4, 30), np.linspace(-1, 3, 30))
boundary_figure = plt.figure()
plt.contourf(across, up, xor_model.predict(np.c_[across.ravel(), up.ravel()]).reshape(up.shape), alpha=0.3)
for k, marker in enumerate("ox"):
    plt.plot(*xor_X[xor_y == k].T, marker, color="black")
plt.xlabel("first")
plt.ylabel("second")

# %% Textbook losses, cutoffs from a grid, and a mesh beside the linear model
import math


def cross_entropy(w, x, y):
    p = np.clip(1 / (1 + np.exp(-w * x)), 1e-7, 1 - 1e-7)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def squared_error(w, x, y):
    return sum((1 / (1 + math.exp(-w * a)) - b) ** 2 for a, b in zip(x, y, strict=True)) / len(x)


def descend(x, y, rate, n_steps):
    w = np.zeros(1)
    for _ in range(n_steps):
        w = w + rate * x @ (y - 1 / (1 + np.exp(-w * x))) / len(x)
    return w


fine = np.arange(0, 10, 0.01)[:, None]
line_results = (*(fine[line.predict(fine) >= 0.5][0, 0] for line in lines), lines[1].predict([[40]]))
logistic_results = (*(fine[curve.predict(fine) == 1][0, 0] for curve in curves), 1)
profiles = [[loss(w, toy_x, toy_y) for w in weight_grid] for loss in (squared_error, cross_entropy)]
lowest_bends = [min(f[k - 1] - 2 * f[k] + f[k + 1] for k in range(1, len(f) - 1)) for f in profiles]
final_losses = np.array([cross_entropy(descend(toy_x, toy_y, rate, 20), toy_x, toy_y) for rate in rates])
boundary_figure, pair = plt.subplots(1, 2, layout="constrained")
for axes, fitted in zip(pair, (xor_linear, xor_model), strict=True):
    axes.pcolormesh(across, up, fitted.predict(np.c_[across.ravel(), up.ravel()]).reshape(up.shape))
    axes.scatter(*xor_X.T, c=["red" if label else "blue" for label in xor_y])
boundary_figure.supxlabel("x1")
boundary_figure.supylabel("x2")

# %% Pipelines, a dummy classifier, and an image of the probabilities
from sklearn.dummy import DummyClassifier

model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
nobody = DummyClassifier().fit(screening[["flagged"]], screening.ill).predict(screening[["flagged"]])
baseline_scores, screening_scores = (
    [metrics.accuracy_score(screening.ill, called), metrics.recall_score(screening.ill, called)]
    for called in (nobody, screening.flagged)
)
xor_model = make_pipeline(PolynomialFeatures(include_bias=False), StandardScaler(), LogisticRegression())
xor_model.fit(xor_X, xor_y)
chances = xor_model.predict_proba(np.c_[across.ravel(), up.ravel()])[:, 1].reshape(up.shape)
boundary_figure = plt.figure().add_subplot(xlabel="$x_1$", ylabel="$x_2$")
plt.colorbar(boundary_figure.imshow(chances, origin="lower", extent=(-2.2, 4.2, -1.2, 3.2)))
for k in (0, 1):
    boundary_figure.scatter(*xor_X[xor_y == k].T, label=f"class {k}")
boundary_figure.legend()

# %% Bands of probability with no level at 0.5, and a shaded curve beside the training part's
boundary_figure, axes = plt.subplots()
axes.contourf(across, up, 1 / (1 + np.exp(-heights)))
axes.scatter(*xor_X.T, c=xor_y, edgecolors="white")
axes.set(xlabel="x1", ylabel="x2")
roc_figure, axes = plt.subplots()
for features, truth in ((X_train_scaled, y_train), (X_test_scaled, y_test)):
    fpr, tpr, _ = metrics.roc_curve(truth, model.decision_function(features), drop_intermediate=False)
    axes.plot(fpr, tpr, marker=".")
axes.fill_between(fpr, tpr, alpha=0.2)
axes.set(xlabel="FPR", ylabel="TPR (recall)", xlim=(0, 0.5))

# %% A grid of dots, and interactions only
xor_model = make_pipeline(PolynomialFeatures(interaction_only=True), LogisticRegression()).fit(xor_X, xor_y)
dots = np.c_[across.ravel(), up.ravel()]
boundary_figure, axes = plt.subplots()
axes.scatter(*dots.T, c=xor_model.predict(dots), s=2)
axes.scatter(*xor_X.T, c=xor_y)
axes.set(xlabel="x1", ylabel="x2")
