"""Times the library beside scikit-learn, mlpack and scipy, on one thread, and checks that their answers agree.

usage: others.py BINDING, where BINDING is the module built from binding.cpp.
"""

import ctypes
import importlib
import os
import sys
import time

# These are read when numpy and the peers are loaded.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

SIZES = [(1_000_000, 16), (200_000, 64), (20_000, 512)]
ROUNDS = 3
TOLERANCE = 1e-6  # The peers stop their search for the evidence's maximum early.


def optional(name, module):
    try:
        loaded = importlib.import_module(module)
    except ImportError as error:
        print(f"NOT RUN: {name}, which {sys.executable} cannot import ({error})")
        return None
    print(f"peer:     {name} {sys.modules[module.partition('.')[0]].__version__}")
    return loaded


sklearn = optional("scikit-learn", "sklearn.linear_model")
mlpack = optional("mlpack", "mlpack")
scipy = optional("scipy", "scipy.stats")
if not (sklearn or mlpack or scipy):
    sys.exit()

import numpy as np  # Each of the peers brings it.

library = ctypes.CDLL(sys.argv[1])
library.cpu_path.restype = ctypes.c_char_p


def call(function, matrix, *vectors):
    function(*map(ctypes.c_ssize_t, matrix.shape), *(array.ctypes for array in (matrix, *vectors)))


# A regression's `fit` returns a function that gives the predictive means and standard deviations at some rows.
def our_fit(x, y):
    def predict(rows):
        mean, std_dev = np.empty(len(rows)), np.empty(len(rows))
        call(library.predict, rows, mean, std_dev)
        return mean, std_dev

    call(library.fit, x, y)
    return predict


def sklearn_fit(x, y):
    model = sklearn.BayesianRidge(fit_intercept=False, alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0).fit(x, y)
    return lambda rows: model.predict(rows, return_std=True)


def mlpack_fit(x, y):
    def predict(rows):
        output = mlpack.bayesian_linear_regression(input_model=model, test=rows)
        return output["predictions"].ravel(), output["stds"].ravel()

    model = mlpack.bayesian_linear_regression(input_=x, responses=y)["output_model"]
    return predict


def our_log_pdf(x):
    out = np.empty(len(x))
    call(library.log_pdf, x, out)
    return out


def contest(job, x, entrants, answer=lambda result: result):
    """Prints a line of the best times of `entrants`, with ours first, and returns what each last returned."""
    if len(entrants) == 1:
        return {}
    best, results = dict.fromkeys(entrants, np.inf), {}
    for _ in range(ROUNDS):
        for name, work in entrants.items():
            start = time.perf_counter()
            results[name] = work()
            best[name] = min(best[name], time.perf_counter() - start)

    expected = np.array(answer(results["ours"]))
    line = f"{job:<13}{x.shape[0]:>8} x {x.shape[1]:<4} ours {1e3 * best['ours']:7.1f}"
    for name in list(entrants)[1:]:
        difference = np.linalg.norm(np.array(answer(results[name])) - expected) / np.linalg.norm(expected)
        if not difference <= TOLERANCE:
            sys.exit(f"bench: {job} {x.shape}: {name}'s answer differs from ours by {difference:.2g}")
        line += f"   {name:>12} {1e3 * best[name]:7.1f} {best[name] / best['ours']:6.1f}x"
    print(line, flush=True)
    return results


def compare(rows, columns):
    random = np.random.default_rng(1)
    x = random.standard_normal((rows, columns))
    y = x @ random.standard_normal(columns) / np.sqrt(columns) + random.standard_normal(rows)
    fits = {"ours": our_fit, "scikit-learn": sklearn and sklearn_fit, "mlpack": mlpack and mlpack_fit}
    entrants = {name: lambda fit=fit: fit(x, y) for name, fit in fits.items() if fit}
    fitted = contest("evidence fit", x, entrants, lambda predict: predict(x[:1000]))
    if fitted:
        contest("prediction", x, {name: lambda predict=predict: predict(x) for name, predict in fitted.items()})

    if scipy:
        mean, root = random.standard_normal(columns), random.standard_normal((columns, columns))
        covariance = root @ root.T / columns + np.eye(columns)
        call(library.set_gaussian, covariance, mean)
        frozen = scipy.multivariate_normal(mean, covariance)
        contest("log-pdf", x, {"ours": lambda: our_log_pdf(x), "scipy": lambda: frozen.logpdf(x)})


print(f"bayeslin: {library.cpu_path().decode()} path")
print("Best times in ms, on one thread, from row-major input into new arrays. A ratio is the peer's time over ours.")
for size in SIZES:
    print()
    compare(*size)
