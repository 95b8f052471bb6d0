# Usage: Rscript peers.R JOB FILE ROWS COLUMNS, where FILE holds x and then y as doubles, column by column.
# Prints the best time of three fits, or of one that is slow, and then the fitted values of the first 100 rows.
arguments <- commandArgs(TRUE)
size <- as.numeric(arguments[3:4])
data <- as.data.frame(matrix(readBin(arguments[2], "double", size[1] * (size[2] + 1)), size[1]))
names(data) <- c(paste0("x", seq_len(size[2])), "y")

fit <- switch(arguments[1],
  grouped = function() nlme::lme(y ~ x1 + x2, data, random = ~ 1 | x3),
  slopes = function() lme4::lmer(y ~ x1 + (x1 | x2), data),
  series = function() nlme::lme(y ~ x1, data, random = ~ x1 | x2, correlation = nlme::corAR1()),
  crossed = function() lme4::lmer(y ~ x1 + (1 | x2) + (1 | x3), data),
  robust = function() MASS::rlm(y ~ ., data),
  splines = function() {
    mgcv::bam(reformulate(sprintf("s(x%d, bs = 'ps', k = 20)", seq_len(size[2])), "y"), data = data, discrete = TRUE)
  }
)
best <- Inf
for (round in 1:3) {
  start <- Sys.time()
  model <- fit()
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
  if (best > 3) break
}
cat(best, fitted(model)[1:100], "\n")
