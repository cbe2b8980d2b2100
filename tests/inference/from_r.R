# Writes from_r.json, which test_against_r.py reads. Run it in this folder: Rscript from_r.R
library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C"))
d <- read.csv("../../examples/german_credit.csv", stringsAsFactors = TRUE)
d$age[c(3, 50, 400)] <- NA
d$year <- 1980 + d$months / 2

formulas <- c(
  "ns(months, df = 5) + ns(amount, 2) + age",
  "ns(months, knots = c(12, 24), Boundary.knots = c(6, 48)) + ns(amount, df = 1)",
  "bs(months, df = 5) + bs(amount, knots = 3000, degree = 2) + age",
  "poly(months, 4) + poly(amount / 1000, 2, raw = TRUE) + scale(amount^0.5) + age",
  "I(months^2 / 100 + 1) + I(-age^(1 + 1)) + log(amount, 2) + I(months %% 12 == 0)",
  "I(amount > 3000 & !(housing %in% c('rents', 'owns')) | months < 9) + pmin(months, 24)",
  "ifelse(telephone == 'yes', age, 0) + scale(months, scale = FALSE) + offset(-log(amount) / 4)",
  "0 + housing + telephone + months",
  "months + age - 1",
  "housing / months + job:telephone",
  "(housing + months + telephone)^2",
  "ns(months, 3) * housing",
  "I(credits > 1) + factor(pmin(credits, 3)) + housing + months + I(2 * months)",
  "relevel(housing, ref = 'owns') + factor(installment_rate, levels = c(4, 3, 2, 1))",
  "C(job, contr.sum) * months + C(housing, contr.helmert)",
  "year + I(year^2)"
)

describe <- function(right) {
  formula <- paste("risk == 'bad' ~", right)
  control <- glm.control(epsilon = 1e-10, maxit = 200)
  fit <- glm(as.formula(formula), binomial, d, control = control)
  # One more step, so that the covariance is taken at the final coefficients.
  d$start <- predict(fit, d)
  fit <- glm(as.formula(formula), binomial, d, control = control, etastart = start)
  new <- transform(d[c(1, 2, 4), ], months = c(2, 30, 80))
  link <- predict(fit, new, se.fit = TRUE)
  tests <- drop1(fit, test = "LRT")[-1, ]
  list(
    formula = formula, coef = unname(na.omit(coef(fit))), se = unname(coef(summary(fit))[, 2]),
    n_aliased = sum(is.na(coef(fit))), deviance = deviance(fit), null_deviance = fit$null.deviance,
    link = unname(link$fit), link_se = unname(link$se.fit),
    drop1_df = tests$Df, drop1_statistic = tests$LRT,
    leverage = unname(hatvalues(fit)[1:3]), cook = unname(cooks.distance(fit)[1:3]),
    residuals = unname(residuals(fit)[1:3])
  )
}
results <- lapply(formulas, function(right) suppressWarnings(describe(right)))
lines <- sapply(results, jsonlite::toJSON, digits = 12, auto_unbox = TRUE)
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "from_r.json")
