"""Generates correct and faulty variants of each function of `logreg`."""

import random
from collections.abc import Callable
from textwrap import indent

SIGNATURES = {
    "sigmoid": "z",
    "sigmoid_derivative": "z",
    "predict_proba": "X, w",
    "predict": "X, w, threshold=0.5",
    "compute_loss": "X, y, w",
    "compute_gradient": "X, y, w",
    "gradient_descent_logistic": "X, y, learning_rate=0.1, max_iters=1000",
}
MISTAKES = {
    "sigmoid": ("minus_dropped", "not_bracketed", "minus_below", "scalar_only", "z_on_top"),
    "sigmoid_derivative": ("logit_as_probability", "plus", "not_bracketed"),
    "predict_proba": ("logits", "negated", "elementwise"),
    "predict": ("threshold_ignored", "logit_compared", "probabilities"),
    "compute_loss": (
        "summed",
        "no_guard",
        "no_minus",
        "opposite_signs",
        "base_ten",
        "squared_error",
        "printed",
    ),
    "compute_gradient": ("summed", "negated", "no_sigmoid", "doubled", "over_features"),
    "gradient_descent_logistic": (
        "one_short",
        "ones_last",
        "no_intercept",
        "swapped",
        "fixed_rate",
        "one_step",
    ),
}
# With one of these, calling the functions at the top level would stop the script.
RAISING_MISTAKES = {"scalar_only", "elementwise", "printed", "swapped", "no_intercept"}


class SolutionGenerator:
    """Generates functions in one random coding style. With `textbook`, it uses only short, common forms."""

    def __init__(self, rng: random.Random, textbook: bool) -> None:
        self.rng = rng
        self.textbook = textbook
        self.uses_loops = not textbook and rng.random() < 0.2
        self.converts_inputs = not textbook and rng.random() < 0.25
        self.p = self.choose_variant("p", "probs", "y_hat", "h", "predictions", "a", "prob", "y_pred")
        self.n = self.choose_variant("n", "m", "N", "n_samples", "num_rows")
        self.z = self.choose_variant("z", "logits", "scores", "linear", "t")
        self.w = self.choose_variant("w", "weights", "theta", "beta")
        self.product = self.choose_variant("{} @ {}", "np.dot({}, {})", "{}.dot({})", "np.matmul({}, {})")
        self.row_count = self.choose_variant("len(y)", "X.shape[0]", "len(X)", "y.shape[0]", "y.size")
        self.min_clip_limit = 0
        self._mistake = ""
        self._is_mistake_applied = False

    def generate_function(self, name: str, mistake: str = "") -> str:
        """Return the function's body, with the mistake if one is named."""
        generate_lines: Callable[[], list[str]] = getattr(self, f"_generate_{name}")
        self._mistake = mistake
        while True:  # Retry until a variant that supports `mistake` is drawn.
            self._is_mistake_applied = False
            lines = generate_lines()
            if self._is_mistake_applied or not mistake:
                return "\n".join(line for line in lines if line)

    def choose_variant(self, *variants: str) -> str:
        """Return one of `variants` at random, with a weight of 1 / rank."""
        return self.rng.choices(variants, [1 / (rank + 1) for rank in range(len(variants))])[0]

    def _with_probability(self, probability: float) -> bool:
        return not self.textbook and self.rng.random() < probability

    def _select_mistake(self, correct: str, **mistakes: str) -> str:
        self._is_mistake_applied |= self._mistake in mistakes
        return mistakes.get(self._mistake, correct)

    def _format_return(self, value: str, *names: str) -> str:
        name = self.choose_variant(*names)
        return f"{name} = {value}\nreturn {name}" if self.rng.random() < 0.4 else f"return {value}"

    def _generate_input_handling(self, *names: str) -> str:
        if self.converts_inputs and self._with_probability(0.7):
            form = self.choose_variant(
                "np.asarray({})",
                "np.array({})",
                "np.asarray({}, dtype=float)",
                "np.array({}, dtype=np.float64)",
            )
            return "\n".join(f"{name} = {form.format(name)}" for name in names)
        if "w" in names and self._with_probability(0.08):
            return self.choose_variant(
                'assert X.shape[1] == len(w), "one weight for each column"',
                'if X.ndim != 2:\n    raise ValueError("X must be a matrix")',
                'if X.shape[-1] != w.shape[0]:\n    raise ValueError(f"{X.shape} against {w.shape}")',
                "assert len(X) > 0",
            )
        return ""

    def _generate_probabilities(self, matrix: str = "X", weights: str = "w") -> str:
        logits = self.product.format(matrix, weights)
        return self.choose_variant(
            f"{self.p} = predict_proba({matrix}, {weights})",
            f"{self.p} = sigmoid({logits})",
            f"{self.z} = {logits}\n{self.p} = sigmoid({self.z})",
        )

    def _generate_sigmoid(self) -> list[str]:
        if self._with_probability(0.3) and not self._mistake:
            return [self._generate_input_handling("z"), self.choose_variant(
                "e = np.exp(-np.abs(z))\nreturn np.where(z >= 0, 1 / (1 + e), e / (1 + e))",
                "return 0.5 * (1 + np.tanh(z / 2))",
                "return np.exp(-np.logaddexp(0, -z))",
                "top = np.exp(np.minimum(z, 0))\nbottom = 1 + np.exp(-np.abs(z))\nreturn top / bottom",
                "z = np.asarray(z, dtype=float)\nout = np.empty_like(z)\npos = z >= 0\n"
                "out[pos] = 1 / (1 + np.exp(-z[pos]))\nez = np.exp(z[~pos])\n"
                "out[~pos] = ez / (1 + ez)\nreturn out",
                "return (np.tanh(0.5 * z) + 1) / 2",
            )]  # fmt: skip
        limit = max(
            int(self.choose_variant("500", "250", "100", "30", "50", "700", "35")), self.min_clip_limit
        )
        clip = self.choose_variant(
            "z = np.clip(z, -{0}, {0})", "z = np.maximum(z, -{0})", "z = np.minimum(np.maximum(z, -{0}), {0})"
        )
        exponent = self._select_mistake(self.choose_variant("-z", "-1 * z", "-1.0 * z"), minus_dropped="z")
        power = "np.power(np.e, {})" if self._with_probability(0.1) else "np.exp({})"
        power = self._select_mistake(power, scalar_only="math.exp({})").format(exponent)
        one = self.choose_variant("1", "1.0")
        denominator = self._select_mistake(
            f"({one} + {power})", not_bracketed=f"{one} + {power}", minus_below=f"({one} - {power})"
        )
        value = f"{self._select_mistake(one, z_on_top='z')} / {denominator}"
        return [
            self._generate_input_handling("z"),
            clip.format(limit) if self._with_probability(0.35) else "",
            self._format_return(value, "s", "g", "result"),
        ]

    def _generate_sigmoid_derivative(self) -> list[str]:
        if self._with_probability(0.2) and not self._mistake:
            value = self.choose_variant(
                "sigmoid(z) * sigmoid(-z)",
                "np.exp(-z) / (1 + np.exp(-z)) ** 2",
                "np.exp(-z) * sigmoid(z) ** 2",
                "0.25 / np.cosh(z / 2) ** 2",
                "np.exp(z) / np.square(1 + np.exp(z))",
            )
            return [self._generate_input_handling("z"), self._format_return(value, "slope", "ds")]
        s = self.choose_variant("s", "sigmoid(z)", "sig", "g")
        first = (
            f"{s} = {self._select_mistake('sigmoid(z)', logit_as_probability='z')}"
            if s.isidentifier()
            else ""
        )
        correct = self.choose_variant(
            "{0} * (1 - {0})", "(1 - {0}) * {0}", "{0} - {0} ** 2", "np.multiply({0}, 1 - {0})"
        )
        value = self._select_mistake(correct, plus="{0} * (1 + {0})", not_bracketed="{0} * 1 - {0}").format(s)
        return [first, self._format_return(value, "ds", "derivative", "slope")]

    def _generate_predict_proba(self) -> list[str]:
        p, z = self.p, self.z
        if self.uses_loops and self._with_probability(0.4) and not self._mistake:
            logit = self.choose_variant(
                "np.dot(row, w)", "np.sum(row * w)", "sum(a * b for a, b in zip(row, w))"
            )
            return [self.choose_variant(
                f"return np.array([sigmoid({logit}) for row in X])",
                f"{p} = []\nfor row in X:\n    {p}.append(sigmoid({logit}))\nreturn np.array({p})",
                f"{p} = np.zeros(len(X))\nfor i, row in enumerate(X):\n"
                f"    {p}[i] = sigmoid({logit})\nreturn {p}",
            )]  # fmt: skip
        logits = self.product.format("X", "w")
        if self._with_probability(0.15):
            logits = self.choose_variant(
                "(X * w).sum(axis=1)", "np.dot(w, X.T)", 'np.einsum("ij,j->i", X, w)', "np.inner(X, w)"
            )
        logits = self._select_mistake(logits, negated=f"-({logits})", elementwise="X * w")
        is_named = self.rng.random() < 0.5
        value = self._select_mistake("sigmoid({})", logits="{}").format(z if is_named else logits)
        return [
            self._generate_input_handling("X", "w"),
            f"{z} = {logits}" if is_named else "",
            self._format_return(value, p),
        ]

    def _generate_predict(self) -> list[str]:
        p = self.p
        first = self._select_mistake(
            self._generate_probabilities(), logit_compared=f"{p} = {self.product.format('X', 'w')}"
        )
        test = (
            f"{self.choose_variant('>=', '>')} {self._select_mistake('threshold', threshold_ignored='0.5')}"
        )
        if self.uses_loops or self._with_probability(0.1):
            last = self.choose_variant(
                f"return np.array([1 if value {test} else 0 for value in {p}])",
                f"labels = []\nfor value in {p}:\n    if value {test}:\n        labels.append(1)\n"
                "    else:\n        labels.append(0)\nreturn np.array(labels)",
                f"labels = np.zeros(len({p}), dtype=int)\nlabels[{p} {test}] = 1\nreturn labels",
                f"return [int(value {test}) for value in {p}]",
            )
        else:
            value = self.choose_variant(
                f"({p} {test}).astype(int)", f"np.where({p} {test}, 1, 0)", f"({p} {test}) * 1", f"{p} {test}"
            )
            last = self._format_return(value, "labels", "classes")
        return [
            self._generate_input_handling("X", "w"),
            first,
            self._select_mistake(last, probabilities=f"return {p}"),
        ]

    def _generate_compute_loss(self) -> list[str]:
        p, z, n = self.p, self.z, self.n
        lines = [self._generate_input_handling("X", "y", "w")]
        if self._with_probability(0.2) and not self._mistake:
            terms = self.choose_variant(
                f"np.logaddexp(0, {z}) - y * {z}",
                f"np.maximum({z}, 0) - {z} * y + np.log1p(np.exp(-np.abs({z})))",
                f"y * np.logaddexp(0, -{z}) + (1 - y) * np.logaddexp(0, {z})",
                f"np.logaddexp(0, (1 - 2 * y) * {z})",
            )
            mean = self.choose_variant(
                "np.mean({})", "float(np.mean({}))", "({}).mean()", f"np.sum({{}}) / {self.row_count}"
            )
            return [
                *lines,
                f"{z} = {self.product.format('X', 'w')}",
                self._format_return(mean.format(terms), "loss", "cost"),
            ]
        lines.append(self._generate_probabilities())
        eps = self.choose_variant("1e-15", "1e-12", "1e-10", "1e-9")
        guard = self._select_mistake(self.choose_variant("clip", "add"), no_guard="")
        if guard and self.rng.random() < 0.6:
            lines.append(f"eps = {eps}")
            eps = "eps"
        if guard == "clip":
            clip = self.choose_variant(f"np.clip({p}, {eps}, 1 - {eps})", f"{p}.clip({eps}, 1 - {eps})")
            lines.append(
                f"{p} = "
                f"{f'np.minimum(np.maximum({p}, {eps}), 1 - {eps})' if self._with_probability(0.1) else clip}"
            )
        extra = f" + {eps}" if guard == "add" else ""
        is_looped = self.uses_loops and self._with_probability(0.3)
        y, q = ("y[i]", f"{p}[i]") if is_looped else ("y", p)
        log = self._select_mistake("np.log", base_ten="np.log10")
        ones, zeros = f"{y} * {log}({q}{extra})", f"(1 - {y}) * {log}(1 - {q}{extra})"
        if not is_looped and self._with_probability(0.25):
            lines += [f"positive = {ones}", f"negative = {zeros}"]
            ones, zeros = "positive", "negative"
        terms = f"{ones} {self._select_mistake('+', opposite_signs='-')} {zeros}"
        minus = self._select_mistake("-", no_minus="")
        if is_looped:
            lines += ["total = 0", f"for i in range({self.row_count}):", f"    total += {terms}"]
            value = self._select_mistake(f"{minus}total / {self.row_count}", summed="-total")
        else:
            mean = self.choose_variant(
                "np.mean({})", f"np.sum({{}}) / {n}", f"(1 / {n}) * np.sum({{}})", "({}).mean()"
            )
            lines.insert(1, f"{n} = {self.row_count}" if "sum" in mean else "")
            value = minus + self._select_mistake(mean, summed="np.sum({})").format(terms)
        value = self._select_mistake(value, squared_error=f"np.mean(({p} - y) ** 2)")
        value = f"float({value})" if self._with_probability(0.2) else value
        return [
            *lines,
            self._select_mistake(self._format_return(value, "loss", "cost", "J"), printed=f"print({value})"),
        ]

    def _generate_compute_gradient(self) -> list[str]:
        p = self.p
        first = self._select_mistake(
            self._generate_probabilities(), no_sigmoid=f"{p} = {self.product.format('X', 'w')}"
        )
        lines = [self._generate_input_handling("X", "y", "w"), first]
        n = self._select_mistake(self.row_count, over_features="X.shape[1]")
        if self.rng.random() < 0.6:
            lines.insert(1, f"{self.n} = {n}")
            n = self.n
        error = self._select_mistake(f"({p} - y)", negated=f"(y - {p})")
        if self.rng.random() < 0.45:
            name = self.choose_variant("error", "residual", "diff", "dz")
            lines.append(f"{name} = {error[1:-1]}")
            error = name
        total = self.product.format("X.T", error)
        if self.uses_loops and self._with_probability(0.5):
            column = self.choose_variant(
                f"np.sum({error} * X[:, j])", f"np.dot(X[:, j], {error})", f"({error} * X.T[j]).sum()"
            )
            start = self.choose_variant("np.zeros(len(w))", "np.zeros(X.shape[1])", "np.zeros_like(w)")
            lines += [f"total = {start}", "for j in range(len(w)):", f"    total[j] = {column}"]
            total = "total"
        elif self._with_probability(0.25):
            total = self.choose_variant(
                self.product.format(error, "X"),
                f"np.sum(X * {error}[:, None], axis=0)",
                self.product.format("np.transpose(X)", error),
                f"(X.T * {error}).sum(axis=1)",
            )
        value = self.choose_variant(f"{total} / {n}", f"(1 / {n}) * ({total})")
        return [
            *lines,
            self._format_return(
                self._select_mistake(value, summed=total, doubled=f"2 * {value}"), "gradient", "grad", "dw"
            ),
        ]

    def _generate_gradient_descent_logistic(self) -> list[str]:
        w, design = self.w, self.choose_variant("X_b", "X", "X_aug", "design", "X1")
        losses = self.choose_variant("losses", "history", "costs", "loss_history")
        n = self.choose_variant("X.shape[0]", "len(X)", "len(y)", self.n)
        lines = [self._generate_input_handling("X", "y") if self.converts_inputs else ""]
        if n == self.n:
            lines.append(self.choose_variant(f"{n} = {self.row_count}", f"{n}, d = X.shape"))
        join, ones = self.choose_variant(
            "np.hstack([{}, {}])|np.ones(({}, 1))",
            "np.c_[{}, {}]|np.ones({})",
            "np.column_stack(({}, {}))|np.ones({})",
            "np.concatenate(({}, {}), axis=1)|np.ones(({}, 1))",
            "np.append({}, {}, axis=1)|np.ones(({}, 1))",
        ).split("|")
        ones = ones.format(n)
        if self.rng.random() < 0.35:
            lines.append(f"ones = {ones}")
            ones = "ones"
        matrix = "np.insert(X, 0, 1, axis=1)" if self._with_probability(0.1) else join.format(ones, "X")
        lines.append(
            f"{design} = {self._select_mistake(matrix, ones_last=join.format('X', ones), no_intercept='X')}"
        )
        start = self.choose_variant(
            f"np.zeros({design}.shape[1])", f"np.zeros(len({design}[0]))", f"np.zeros({design}.shape[-1])"
        )
        lines += self.rng.sample([f"{w} = {start}", f"{losses} = []"], 2)
        slope = f"compute_gradient({design}, y, {w})"
        step = []
        if self._with_probability(0.2):
            step.append(self._generate_probabilities(design, w))
            slope = f"{self.product.format(f'{design}.T', f'({self.p} - y)')} / len(y)"
        if self.rng.random() < 0.75:
            step.append(f"gradient = {slope}")
            slope = "gradient"
        change = f"{self._select_mistake('learning_rate', fixed_rate='0.1')} * {slope}"
        update = self.choose_variant(f"{w} -= {change}", f"{w} = {w} - {change}")
        step.append(self._select_mistake(update, one_step=f"updated = {w} - {change}"))
        loss = f"compute_loss({design}, y, {w})"
        record = self.choose_variant(
            f"{losses}.append({loss})", f"loss = {loss}\n{losses}.append(loss)", f"{losses} += [{loss}]"
        )
        step.insert(self.rng.choice([0, 0, len(step)]), record)
        if self._with_probability(0.15):
            every = self.choose_variant("100", "500", "200", "250")
            progress_output = self.choose_variant(
                f'f"step {{i}}: {{{losses}[-1]}}"', f'"iteration", i, "loss", {losses}[-1]', f"i, {w}"
            )
            step.append(
                f"if {self.choose_variant('i', '(i + 1)')} % {every} == 0:\n    print({progress_output})"
            )
        steps = self._select_mistake("max_iters", one_short="max_iters - 1")
        if self._with_probability(0.12):
            lines += ["i = 0", f"while i < {steps}:", indent("\n".join([*step, "i += 1"]), "    ")]
        else:
            lines += [f"for i in range({steps}):", indent("\n".join(step), "    ")]
        loss_history = f"np.array({losses})" if self._with_probability(0.15) else losses
        return [
            *lines,
            self._select_mistake(f"return {w}, {loss_history}", swapped=f"return {loss_history}, {w}"),
        ]
