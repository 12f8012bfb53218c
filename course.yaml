title: Linear classification with logistic regression
# This seed is as public as the project. `grader init` gives a course a secret one.
seed: 5d0c1f7be2a94c6381f4a07d9be3c215
timezone: UTC
