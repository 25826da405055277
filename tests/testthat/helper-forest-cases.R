# Models trained by each library, with that library's own predictions. The tests run these live
# where a library is installed, and tools/make_forest_fixtures.R stores them for everywhere else.
#
# A case has a `model`, perhaps its `levels`, `data` to predict, and `expected`: a list of the
# arguments to predict() and the value that they must give. `file` is the model as its library
# saves it.

wants <- function(value, ...) {
  value <- if (is.factor(value)) as.character(value) else unname(unclass(value))
  list(arguments = list(...), value = value)
}

# Loan applications, with factors and NAs. Some of the factors' NAs are added.
credit <- function(rows = 1500) {
  set.seed(1)
  data <- as.data.frame(modeldata::credit_data)[seq_len(rows), ]
  data$Job[sample(rows, rows / 25)] <- NA
  data$Time[sample(rows, rows / 25)] <- NA
  data$Price <- data$Price / 7
  list(
    x = data[c("Seniority", "Home", "Time", "Age", "Marital", "Job", "Income", "Assets", "Price")],
    binary = as.integer(data$Status == "good"), status = data$Status, amount = data$Amount / 1000,
    band = cut(data$Expenses, c(0, 40, 60, Inf), c("low", "mid", "high")), new = seq(1, rows, 15)
  )
}

# House sales, with factors of up to 28 levels and no NAs.
houses <- function(rows = 1200) {
  set.seed(2)
  data <- as.data.frame(modeldata::ames)
  data <- droplevels(data[sample(nrow(data), rows), ])
  columns <- c("Neighborhood", "MS_SubClass", "Gr_Liv_Area", "Year_Built", "Longitude", "Lot_Area")
  list(
    x = data[columns], price = log(data$Sale_Price), air = data$Central_Air,
    shape = factor(data$Lot_Shape, rev(levels(data$Lot_Shape))), new = seq(1, rows, 15)
  )
}

# ---- Models from Python ----

# The cases that fixtures/forest_cases.py makes with one library.
python_cases <- function(library, python) {
  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  script <- file.path("fixtures", "forest_cases.py")
  stopifnot(system2(python, shQuote(c(script, library, folder)), env = "LD_LIBRARY_PATH=") == 0)
  cases <- jsonlite::read_json(file.path(folder, "cases.json"), TRUE, simplifyDataFrame = FALSE)
  lapply(cases, function(case) {
    path <- file.path(folder, case$file)
    list(
      model = readBin(path, "raw", file.size(path)), data = list2DF(case$data),
      tolerance = case$tolerance,
      expected = lapply(
        case$expected, function(item) do.call(wants, c(list(item$value), item$arguments))
      )
    )
  })
}

# For each R library, the name of the function that makes its cases.
case_makers <- c(
  xgboost = "xgboost_cases", lightgbm = "lightgbm_cases", ranger = "ranger_cases",
  randomForest = "random_forest_cases", catboost = "catboost_cases", gbm = "gbm_cases",
  rpart = "rpart_cases"
)
