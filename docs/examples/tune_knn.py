"""Choose k for a scaler + KNN pipeline on the breast cancer data that scikit-learn bundles."""

from sklearn.datasets import load_breast_cancer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from cvkit import CVTuner

X, y = load_breast_cancer(return_X_y=True)
pipeline = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
tuner = CVTuner(pipeline, {"knn__n_neighbors": range(1, 51)}).fit(X, y)
print(tuner.summary())
