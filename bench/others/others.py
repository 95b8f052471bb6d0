"""Times the library beside scikit-learn, mlpack, scipy, statsmodels and R, on one thread, and checks their answers.

usage: others.py BINDING, where BINDING is the module built from binding.cpp. JOBS_MATCHING, in the environment, is a
regular expression that picks jobs by name.
"""

import ctypes
import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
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
statsmodels = optional("statsmodels", "statsmodels.api")
np = optional("numpy", "numpy")
rscript = shutil.which("Rscript")
if not rscript:
    print("NOT RUN: nlme, lme4, MASS and mgcv, since Rscript is not on the PATH")
if not np:
    sys.exit()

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


def wanted(job):
    return re.search(os.environ.get("JOBS_MATCHING", ""), job)


class Timed:
    """The result of a peer that keeps its own time."""

    def __init__(self, seconds, value):
        self.seconds, self.value = seconds, value


def contest(job, x, entrants, answer=lambda result: result, tolerance=TOLERANCE):
    """Prints a line of the best times of `entrants`, with ours first, and returns what each last returned."""
    entrants = {name: work for name, work in entrants.items() if work}
    if len(entrants) == 1 or not wanted(job):
        return {}
    best, results = dict.fromkeys(entrants, np.inf), {}
    for _ in range(ROUNDS):
        for name, work in entrants.items():
            start = time.perf_counter()
            result = work()
            result = result if isinstance(result, Timed) else Timed(time.perf_counter() - start, result)
            best[name], results[name] = min(best[name], result.seconds), result.value

    expected = np.array(answer(results["ours"]))
    line = f"{job:<16}{x.shape[0]:>8} x {x.shape[1]:<4} ours {1e3 * best['ours']:7.1f}"
    for name in list(entrants)[1:]:
        difference = np.linalg.norm(np.array(answer(results[name])) - expected) / np.linalg.norm(expected)
        if not difference <= tolerance:
            sys.exit(f"bench: {job} {x.shape}: {name}'s answer differs from ours by {difference:.2g}")
        line += f"   {name:>12} {1e3 * best[name]:7.1f} {best[name] / best['ours']:6.1f}x"
    print(line, flush=True)
    return results


def ours(job, x, y):
    """An entrant whose answer is the fitted values of the first 100 rows, as are those of the next function."""

    def work():
        out = np.empty(min(100, len(x)))
        call(getattr(library, job), x, y, out)
        return out

    return work


def in_r(job, x, y):
    def work():
        with tempfile.NamedTemporaryFile() as file:
            np.column_stack([x, y]).T.tofile(file.name)
            script = os.path.join(os.path.dirname(__file__), "peers.R")
            output = subprocess.check_output([rscript, script, job, file.name, *map(str, x.shape)], text=True)
        seconds, *fitted = map(float, output.split())
        return Timed(seconds, fitted)

    return rscript and work


def compare_noise():
    """The estimators differ a little from their peers', so the answers agree only loosely."""
    weeks = np.genfromtxt("examples/data/co2.csv", delimiter=",", names=True)
    weeks = weeks[weeks["decimal_year"] < 1996]
    t, seen = weeks["decimal_year"] - 1980, np.isfinite(weeks["co2"])
    waves = [wave(2 * np.pi * k * t) for k in (1, 2) for wave in (np.sin, np.cos)]

    def components():
        model = statsmodels.tsa.UnobservedComponents(weeks["co2"], "llevel", autoregressive=1, exog=np.column_stack([t, t * t, *waves]))
        return (weeks["co2"] - model.fit(disp=False).smoothed_measurement_disturbance[0])[seen][:100]

    x, y = t[seen, None].copy(), weeks["co2"][seen].copy()
    contest("serial noise", x, {"ours": ours("serial", x, y), "statsmodels": statsmodels and components}, tolerance=1e-3)

    random = np.random.default_rng(1)
    group = random.integers(1000, size=20_000)
    x = np.column_stack([random.standard_normal((20_000, 2)), group])
    y = x[:, 0] - x[:, 1] + random.standard_normal(1000)[group] + random.standard_normal(20_000)
    contest("grouped noise", x, {"ours": ours("grouped", x, y), "lme": in_r("grouped", x, y)}, tolerance=1e-3)

    x = random.standard_normal((100_000, 8))
    y = x.sum(axis=1) + random.standard_t(4, 100_000)
    contest("Student noise", x, {"ours": ours("robust", x, y), "rlm": in_r("robust", x, y)}, tolerance=1e-2)


def compare_mixed():
    """Ours is the REML fit, as R's is. Fitted values hold the groups' effects, and ours hold a series too."""

    def three_way(job, peer, x, y, tolerance):
        def by(averaging):
            return lambda: (library.set_averaging(averaging), ours(job, x, y)())[1]

        contest(f"mixed, {job}", x, {"ours": by(False), "Regression": by(True), peer: in_r(job, x, y)}, tolerance=tolerance)

    random = np.random.default_rng(3)
    group, step = np.divmod(np.arange(20_000), 20)
    x = np.column_stack([step, group]).astype(float)
    lines = 3 * random.standard_normal(1000)[group] + (5 + 0.3 * random.standard_normal(1000)[group]) * step
    noise = random.standard_normal((1000, 20))
    three_way("slopes", "lmer", x, lines + noise.ravel(), 1e-4)
    for k in range(1, 20):
        noise[:, k] = 0.6 * noise[:, k - 1] + 0.8 * noise[:, k]
    three_way("series", "lme", x, lines + noise.ravel(), 0.03)

    # The sizes of lme4's InstEval, but crossed at random, which leaves no sparsity to use.
    rows = 73_421
    student, teacher = random.integers(2972, size=rows), random.integers(1128, size=rows)
    x = np.column_stack([random.standard_normal(rows), student, teacher])
    y = x[:, 0] + 0.3 * random.standard_normal(2972)[student] + 0.5 * random.standard_normal(1128)[teacher]
    three_way("crossed", "lmer", x, y + random.standard_normal(rows), 1e-2)


def compare_shapes():
    random = np.random.default_rng(2)
    for job, rows, columns, power, noise in [("evidence, even", 2000, 200, 0, 1), ("evidence, graded", 2000, 200, 8, 30), ("evidence, graded", 200, 1000, 8, 30)]:
        x = random.standard_normal((rows, columns)) * np.linspace(2, 0, columns) ** power
        y = x @ random.standard_normal(columns) / np.sqrt(columns) + noise * random.standard_normal(rows)
        ridge = sklearn and (lambda: sklearn_fit(x, y)(x[:100])[0])
        contest(job, x, {"ours": ours("evidence", x, y), "scikit-learn": ridge}, tolerance=1e-3)

    x = random.standard_normal((100, 1000))
    y = x[:, :5].sum(axis=1) + 0.1 * random.standard_normal(100)
    ard = sklearn and (lambda: sklearn.ARDRegression(fit_intercept=False).fit(x, y).predict(x))
    contest("ARD", x, {"ours": ours("relevance", x, y), "scikit-learn": ard}, tolerance=0.1)

    points = random.uniform(-10, 10, 200)
    x = np.exp(-((points[:, None] - points) ** 2) / 8)
    y = np.sinc(points / np.pi) + 0.1 * random.standard_normal(200)
    ard = sklearn and (lambda: sklearn.ARDRegression(fit_intercept=False).fit(x, y).predict(x[:100]))
    contest("ARD, kernels", x, {"ours": ours("relevance", x, y), "scikit-learn": ard}, tolerance=0.1)

    for rows in (1000, 1_000_000):
        x = random.uniform(0, 1, (rows, 4))
        y = np.sin(x * [2, 4, 6, 8]).sum(axis=1) + 0.3 * random.standard_normal(rows)
        contest("four splines", x, {"ours": ours("splines", x, y), "bam": in_r("splines", x, y)}, tolerance=0.02)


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
print()
compare_noise()
compare_mixed()
compare_shapes()
for size in SIZES if wanted("evidence fit") else []:
    print()
    compare(*size)
