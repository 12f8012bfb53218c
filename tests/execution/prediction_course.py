"""A course whose one question scores a file of predictions, and an answer to it."""

RUBRIC = """
    title: Predictions
    data: {students: [test.csv], judge: [labels.csv]}
    questions:
      model:
        points: 10
        score:
          metric: accuracy
          thresholds: {0.6: 0.5, 1: 1}
          predictions: {labels: labels.csv, ids: test.csv}
"""
COURSE = {
    "reference/hw.py": '"""Write predictions.csv."""\n',
    "assignments/hw/README.md": "# Predict\n",
    "assignments/hw/rubric.yaml": RUBRIC,
    "assignments/hw/data/test.csv": "id,x\n1,5\n2,3\n3,8\n4,1\n10,2\n",
    "assignments/hw/data/labels.csv": "id,label\n1,0\n2,1\n3,2\n4,1\n10,0\n",
}
PREDICTIONS = "id,label\n1,0\n2,1\n3,2\n4,1\n10,1\n"  # Accuracy 0.8.
