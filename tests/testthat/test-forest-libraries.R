for (name in sub(".rds", "", dir(test_path("fixtures", "forests"), "rds$"), fixed = TRUE)) {
  test_that(paste("stored models from", name, "give its predictions"), {
    expect_cases(stored_cases(name))
  })
}

for (name in names(case_makers)) {
  test_that(paste("models trained now by", name, "give its predictions"), {
    skip_if_not_installed(name, if (name == "xgboost") "3.0" else if (name == "ranger") "0.17")
    skip_if_not_installed("modeldata")
    expect_cases(get(case_makers[[name]])())
  })
}

test_that("checkpoints made now by Treelite give its predictions", {
  python <- skip_without_python(c("treelite", "sklearn"))
  expect_cases(python_cases("treelite", python))
})
