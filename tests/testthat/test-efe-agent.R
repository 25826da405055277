# ---- Whole episodes, against pymdp ----

pymdp_cases <- jsonlite::parse_json(
  readLines(test_path("fixtures", "pymdp-episodes.json.gz"), warn = FALSE), TRUE,
  simplifyDataFrame = FALSE, simplifyMatrix = FALSE
)

stored_arrays <- function(arrays) {
  lapply(arrays, function(x) array(x$values, x$dim))
}

for (name in names(pymdp_cases)) {
  test_that(paste("beliefs, scores, choices and counts are pymdp's over episodes:", name), {
    case <- pymdp_cases[[name]]
    settings <- c(case[c("horizon", "precision", "depends")], list(E = case$habits))
    # Elsewhere pymdp's sweeps settle before it stops.
    stopping <- if (name == "tangled") list(sweeps = 10, tolerance = 0.001)
    agent <- do.call(efe_agent, c(lapply(case$arrays, stored_arrays), settings, stopping))
    near <- function(value, stored) expect_near(value, stored_arrays(stored), 1e-5, name)
    for (episode in case$episodes) {
      agent <- efe_reset(agent)
      for (step in episode) {
        agent <- efe_observe(agent, step$observation)
        agent <- if (length(case$learned) > 0) efe_learn(agent) else agent
        plan <- efe_plan(agent)
        near(agent$belief, step$belief)
        near(plan$scores[c("utility", "information_gain", "total")], c(step$scores, step["total"]))
        near(c(plan["posterior"], plan$marginals), c(step["posterior"], step$marginals))
        routes <- lapply(
          list(agent, plan, agent <- efe_act(agent, step$action)), attr, "gpu_fallback"
        )
        expect_identical(unique(unlist(routes)), paste0(place(), "_efe"))
      }
    }
    for (counts in names(case$learned)) {
      near(agent[[counts]], case$learned[[counts]])
    }
  })
}

# ---- Exact values ----

test_that("factored scores are those of the joint model, for policies in any order", {
  for (seed in 1:6) {
    set.seed(seed)
    depends <- list(sample(3, 2), sample(3, 1), sample(3))
    problem <- factored_problem(sample(2:5, 3), sample(3), sample(2:40, 3), depends, seed %% 3 + 1)
    problem$policies <- problem$policies[, , sample(
      dim(problem$policies)[3], 30, TRUE
    ), drop = FALSE]
    scores <- do.call(
      efe_discrete, if (seed %% 2 == 0) rapply(problem, g, "array", how = "replace") else problem
    )
    expect_named(scores, names(joint_scores(problem)))
    expect_near(scores, joint_scores(problem), label = seed)
    expect_identical(attr(scores, "gpu_fallback"), paste0(place(), "_efe"))
  }
})

test_that("the joint state is never formed, and policies share the work of their prefixes", {
  set.seed(1)
  many <- factored_problem(rep(10, 30), c(2, rep(1, 29)), rep(3, 30), as.list(1:30), 3)
  alone <- function(f) {
    own <- lapply(many[c("A", "B", "C", "belief")], `[`, f)
    do.call(efe_discrete, c(own, list(policies = many$policies[, f, ])))$total
  }
  expect_near(do.call(efe_discrete, many)$total, rowSums(sapply(1:30, alone)), 1e-10)
  skip_if_not(on_simulator(), "needs the simulator's counts")
  problem <- factored_problem(60, 2, 60, list(1), 8)
  batch <- replace(problem, "B", list(list(array(problem$B[[1]], c(60, 60, 2, 2)))))
  traffic <- function(policies) {
    device_counts(do.call(efe_discrete, replace(batch, "policies", list(policies))))$kernel_bytes
  }
  # The first have 510 prefixes, and the second one for each step.
  expect_lt(traffic(problem$policies[, , rep(1, 256)]), traffic(problem$policies) / 20)
  expect_lt(traffic(problem$policies), 600 * traffic(problem$policies[, , 1]) / 8)
})

test_that("modalities that tell the same thing count twice, unless they are given as one", {
  information <- function(tables) efe_discrete(tables, diag(2), NULL, NULL, 1)$information_gain
  expect_near(information(list(diag(2), diag(2))), 2 * log(2))
  expect_near(information(list(cbind(c(1, 0, 0, 0), c(0, 0, 0, 1)))), log(2))
})

test_that("an outcome that is forbidden costs nothing until it may occur", {
  stay_or_swap <- array(c(diag(2), 0, 1, 1, 0), c(2, 2, 2))
  scores <- efe_discrete(diag(2), stay_or_swap, c(0, -Inf), c(1, 0), t(1:2))
  expect_identical(scores$total, c(0, Inf))
  forbidding <- t_maze(
    C = list(reward = c(0, 3, -Inf)), A = list(reward = round(t_maze()$A$reward))
  )
  told <- efe_observe(efe_act(forbidding, "cue"), c("cue", "none", "right"))
  expect_identical(efe_plan(forbidding)$marginals$place[2:3], c(left = 0, right = 0))
  expect_identical(efe_plan(told)$action, c(place = 3L, side = 1L))
  doomed <- efe_agent(diag(2), diag(2), c(0, -Inf))
  expect_error(efe_plan(doomed), "no policy.*-Inf", class = "gpuarray_argument")
})

test_that("one factor's beliefs are Bayes' rule, however small the probabilities", {
  set.seed(2)
  problem <- factored_problem(7, 2, c(3, 4), list(1, 1), 1, zeros = 0)
  problem$belief[[1]] <- c(1 - 1e-30, 1e-30, 0, 0, 0, 0, 0)
  problem$A[[1]][, 1] <- c(1e-30, 0.5, 0.5)
  for (seen in list(c(1, 2), c(NA, 4), c(NA, NA))) {
    weights <- Map(function(table, o) if (is.na(o)) 1 else table[o, ], problem$A, seen)
    expected <- proportions(Reduce(`*`, weights, problem$belief[[1]]))
    belief <- efe_observe(problem_agent(problem), seen)$belief[[1]]
    expect_near(log(belief), log(expected))
  }
  certain <- efe_agent(diag(2), diag(2), D = c(1, 0))
  expect_warning(belief <- efe_observe(certain, 2)$belief, class = "gpuarray_impossible")
  expect_near(belief, c(0.5, 0.5))
})

test_that("several factors' beliefs are a fixed point, and exact where one alone is in doubt", {
  for (seed in 1:5) {
    set.seed(seed)
    problem <- factored_problem(c(3, 40, 2), c(1, 1, 1), c(3, 4), list(1:3, c(3, 1)), 1, zeros = 0)
    states <- lengths(problem$belief)
    tables <- Map(joint_likelihood, problem$A, problem$depends, list(states))
    likelihood <- array(tables[[1]][2, ] * tables[[2]][3, ], states)
    belief <- efe_observe(problem_agent(problem), c(2, 3))$belief
    for (f in 1:3) {
      others <- joint_of(replace(belief, f, list(rep(1, states[f]))))
      logits <- apply(log(likelihood) * c(others), f, sum)
      expect_near(belief[[f]], proportions(problem$belief[[f]] * exp(logits)), 1e-10)
    }
    problem$belief[c(1, 3)] <- list(c(0, 1, 0), c(1, 0))
    belief <- efe_observe(problem_agent(problem), c(2, 3))$belief
    expect_near(belief[[2]], proportions(problem$belief[[2]] * likelihood[2, , 1]))
    expect_identical(belief[c(1, 3)], problem$belief[c(1, 3)])
  }
})

test_that("beliefs settle where changing all factors at once would swing for ever", {
  differ <- array(c(0.01, 0.99, 0.99, 0.01, 0.99, 0.01, 0.01, 0.99), c(2, 2, 2))
  ask <- function(sweeps) {
    agent <- efe_agent(
      differ, list(diag(2), diag(2)), D = list(c(0.6, 0.4), c(0.7, 0.3)), sweeps = sweeps
    )
    efe_observe(agent, 1)$belief
  }
  expect_gt(abs(ask(9)[[1]][1] - ask(10)[[1]][1]), 0.9)
  expect_near(ask(100), ask(101))
  expect_gt(abs(ask(100)[[1]][1] - ask(100)[[2]][1]), 0.9)
})

test_that("exact novelty is the expected divergence of the updated counts", {
  counts <- cbind(c(0.3, 2), c(5, 1))
  # With two outcomes a Dirichlet is a beta distribution.
  divergence <- function(after, before) {
    density <- function(p, shapes) dbeta(p, shapes[1], shapes[2], log = TRUE)
    integrand <- function(p) exp(density(p, after)) * (density(p, after) - density(p, before))
    integrate(integrand, 0, 1, rel.tol = 1e-10)$value
  }
  of_column <- function(n) sum(proportions(n) * c(divergence(n + 1:0, n), divergence(n + 0:1, n)))
  belief <- c(0.25, 0.75)
  expected <- sum(belief * apply(counts, 2, of_column))
  ask <- function(...) {
    efe_discrete(C = NULL, belief = belief, policies = 1, novelty = "exact", ...)$novelty
  }
  expect_near(ask(A = NULL, B = diag(2), a = counts), expected, 1e-7)
  expect_near(ask(A = diag(2), B = NULL, b = counts), expected, 1e-7)
})

# ---- The loop ----

test_that("an agent in the maze visits the cue, and then the arm that it shows", {
  agent <- efe_observe(t_maze(), c(place = "centre"))
  expect_identical(names(which.max(efe_plan(agent)$marginals$place)), "cue")
  told <- efe_observe(efe_act(agent, efe_plan(agent)), list(cue = "left", place = 4))
  expect_identical(told$belief$side, c(left = 1, right = 0))
  expect_identical(efe_plan(told)$action[["place"]], 2L)
  expect_identical(agent$belief$side, c(left = 0.5, right = 0.5))
  expect_identical(efe_reset(told), t_maze())
})

test_that("habits and precision weigh the policies", {
  habits <- c(0, runif(15))
  plan <- efe_plan(t_maze(E = habits, precision = 0.7))
  expected <- proportions(habits * exp(-0.7 * plan$scores$total))
  expect_near(plan$posterior, expected)
  expect_near(plan$marginals, c(colSums(matrix(expected, 4)), 1))
  expect_near(efe_plan(t_maze(E = habits, precision = 0))$posterior, proportions(habits))
})

test_that("learning counts each observation once, whenever it is asked for", {
  maze <- t_maze()
  start <- t_maze(
    a = list(reward = maze$A$reward + 1), b = list(place = maze$B$place + 1),
    d = list(side = c(1, 1))
  )
  seen <- efe_observe(efe_act(efe_observe(start, c(1, 1, 1)), 4), c(place = 4, cue = 2))
  learned <- efe_learn(seen, 2)
  expect_near(learned$a$reward - start$a$reward, replace(double(24), c(1, 13), 1))
  expect_near(learned$b$place - start$b$place, replace(double(64), 52, 2))
  expect_near(learned$d$side, c(2, 2))
  expect_identical(dimnames(learned$A$reward), dimnames(maze$A$reward))
  expect_near(learned$A$reward, proportions(learned$a$reward, 2:3))
  expect_identical(efe_learn(learned), learned)
  expect_identical(efe_learn(efe_act(seen, 2), 2)$belief, efe_act(learned, 2)$belief)
  for (look in seq_len(if (on_gpu()) 3 else 300)) {
    learned <- efe_observe(efe_observe(learned, NA), c(reward = "none"))
  }
  expect_near(sum(efe_learn(learned)$a$reward - learned$a$reward), look, 1e-9)
  expect_error(efe_learn(maze), "no counts", class = "gpuarray_argument")
})

test_that("a batch of agents is each of them alone, whichever parts they share", {
  set.seed(3)
  problems <- replicate(3, factored_problem(c(3, 2), c(2, 3), c(4, 2), list(2:1, 1), 2, 0), FALSE)
  for (i in 1:3) {
    problems[[i]] <- c(problems[[i]], list(
      a = list(3 * problems[[i]]$A[[1]], NULL), b = list(NULL, 5 * problems[[i]]$B[[2]]),
      d = list(NULL, runif(2)), E = runif(36), precision = i
    ))
    problems[[i]]$A[1] <- problems[[i]]$B[2] <- list(NULL)
  }
  stacked <- function(name) {
    parts <- lapply(problems, `[[`, name)
    stack <- function(...) if (!is.null(..1)) array(c(...), c(dim(as.array(..1)), 3))
    if (is.list(parts[[1]])) do.call(Map, c(stack, parts)) else do.call(stack, parts)
  }
  seen <- matrix(c(1, 2, NA, 1, 4, NA), 2)
  actions <- matrix(c(1, 3, 2, 2, 2, 1), 2)
  run <- function(agent, own = TRUE) {
    agent <- efe_act(efe_observe(agent, seen[, own]), actions[, own])
    efe_learn(efe_observe(agent, seen[, 3:1][, own]), c(1, 2, 0.5)[own])
  }
  for (varied in list(
    character(), c("belief", "precision", "E"), c("A", "B", "C"), c("a", "b", "d")
  )) {
    batch <- run(problem_agent(replace(problems[[1]], varied, lapply(varied, stacked)), agents = 3))
    plan <- efe_plan(batch)
    for (i in 1:3) {
      alone <- run(problem_agent(replace(problems[[1]], varied, problems[[i]][varied])), i)
      own <- function(parts) lapply(parts, function(x) matrix(x, ncol = 3)[, i])
      expect_near(
        own(c(batch$belief, batch$a[1], batch$b[2], batch$D[2])),
        c(alone$belief, alone$a[1], alone$b[2], alone$D[2])
      )
      expect_near(plan$scores[plan$scores$agent == i, -(1:2)], efe_plan(alone)$scores)
      expect_near(own(c(plan[c(2, 4)], plan$marginals)), efe_plan(alone)[c(2, 4, 3)])
    }
  }
  expect_error(efe_select(plan$scores), "several agents", class = "gpuarray_argument")
})

test_that("agents and policies that do not fit in memory go in chunks", {
  set.seed(4)
  problem <- factored_problem(c(6, 5), c(3, 2), c(4, 7), list(1:2, 2), 3)
  beliefs <- random_distributions(c(6, 40))
  batch <- problem
  batch$belief[[1]] <- beliefs
  problem$belief[[1]] <- beliefs[, 39]
  if (on_gpu()) {
    local_gpu_options(fallback = "error")
  }
  for (limit in c(6e5, 2e6)) {
    gc()
    local_gpu_options(memory_limit = gpu_memory()$in_use + limit)
    scores <- do.call(efe_discrete, batch)
    expect_near(scores[scores$agent == 39, -(1:2)], joint_scores(problem))
  }
})

# ---- Arguments ----

test_that("policies are listed in pymdp's order, up to a limit", {
  expect_identical(efe_policies(2, 2)[, 1, ], cbind(c(1L, 1L), 1:2, 2:1, c(2L, 2L)))
  expect_identical(efe_policies(c(2, 1, 3))[1, , 5], c(2L, 1L, 2L))
  expect_error(efe_policies(5, 40), "5\\^40 policies.*limit", class = "gpuarray_limit")
  expect_error(efe_policies(1e9, 1e9), class = "gpuarray_limit")
  expect_error(t_maze(horizon = 30), class = "gpuarray_limit")
  expect_error(efe_policies(c(2, 0)), "`actions`", class = "gpuarray_argument")
})

test_that("a grid has a policy in each row, and another data frame gets a warning", {
  set.seed(5)
  problem <- factored_problem(3, 4, 3, list(1), 2)
  ask <- function(policies) do.call(efe_discrete, replace(problem, "policies", list(policies)))
  grid <- expand.grid(1:4, 1:4)
  expect_identical(ask(grid), ask(t(grid)))
  expect_identical(ask(as.matrix(grid)), ask(t(grid)))
  expect_identical(nrow(ask(expand.grid(first = 1:4, second = 1:4))), 16L)
  expect_warning(ask(data.frame(a = 1:2, b = 2:1)), "t\\(\\)", class = "gpuarray_shape")
})

test_that("a modality's factors are found by extent, by name or from `depends`", {
  set.seed(6)
  problem <- factored_problem(c(3, 4, 3), c(2, 1, 1), c(2, 5), list(2:3, 3), 1)
  expected <- joint_scores(problem)
  unstated <- problem[names(problem) != "depends"]
  expect_error(
    do.call(efe_discrete, unstated), "`A\\[\\[2\\]\\]`.*axis 2.*`depends`", class = "gpuarray_shape"
  )
  dim(unstated$A[[2]]) <- c(5, 1, 1, 3)
  expect_near(do.call(efe_discrete, unstated), expected)
  names(unstated$B) <- c("x", "y", "z")
  unstated$A <- list(aperm(problem$A[[1]], c(1, 3, 2)), problem$A[[2]])
  dimnames(unstated$A[[1]]) <- list(seen = NULL, z = NULL, y = NULL)
  unstated$belief <- rev(setNames(problem$belief, names(unstated$B)))
  expect_near(do.call(efe_discrete, c(unstated, list(depends = list(NULL, "z")))), expected)
})

test_that("beliefs and preferences are matched to their labels", {
  plan <- function(...) efe_plan(t_maze(...))
  expect_identical(plan(C = list(reward = c(food = 3, shock = -3, none = 0))), plan())
  for (name in c("D", "d")) {
    given <- setNames(list(list(side = c(right = 0.9, left = 0.1))), name)
    expect_near(do.call(t_maze, given)$belief$side, c(0.1, 0.9))
  }
  turned <- list(cue = t_maze()$A$cue[, , 2:1])
  expect_error(t_maze(A = turned), "axis 3 of `A\\$cue`.*`B\\$side`", class = "gpuarray_shape")
})

test_that("wrong sums and wrong axes are named", {
  maze <- t_maze()
  refused <- function(pattern, kind, ...) {
    expect_error(t_maze(...), pattern, class = paste0("gpuarray_", kind))
  }
  refused(
    "`A\\$reward\\[, 2, 1\\]` sums to 1.1.*axis 1", "argument",
    A = list(reward = replace(maze$A$reward, 4, 0.1))
  )
  refused(
    "`B\\$place\\[, 1, 1\\]`.*along axis 2.*wrong order", "argument",
    B = list(place = aperm(maze$B$place, c(2, 1, 3)))
  )
  refused(
    "`A\\$reward` is 3 x 2 x 4.*axis 2.*`B\\$place`", "shape",
    A = list(reward = aperm(maze$A$reward, c(1, 3, 2)))
  )
  refused(
    "`A\\$reward`.*along axis 3.*wrong order", "shape",
    A = list(reward = aperm(maze$A$reward, c(2, 3, 1)))
  )
  refused(
    "`B\\$side` is 1 x 2 x 2.*axes 1 and 2", "shape", B = list(side = array(diag(2), c(1, 2, 2)))
  )
  refused("`C\\$reward` is 2 x 3.*axis 1", "shape", C = list(reward = matrix(0, 2, 3)))
  refused("`C\\$reward`.*2 steps", "shape", C = list(reward = matrix(0, 3, 5)))
  refused("`C\\$reward`.*above -Inf", "argument", C = list(reward = rep(-Inf, 3)))
  refused("`C` has the names.*`rewrd`", "shape", C = list(rewrd = 1:3))
  refused("`D\\$side` sums to 2", "argument", D = list(side = c(1, 1)))
  refused("`a\\$cue`.*as `A\\$cue` is", "shape", a = list(cue = diag(2)))
  refused("`a\\$place`.*positive one in each column", "argument", a = list(place = 0 * diag(4)))
  refused("`E`.*16 weights", "shape", E = 1:4)
  refused(
    "`D` is for 2 agents.*`precision` is for 3", "shape", D = list(side = diag(2)), precision = 1:3
  )
  refused("`precision`", "argument", precision = -1)
  refused("does not take `gamma`", "argument", gamma = 1)
})

test_that("observations and actions come as numbers, labels, lists or rows of a data frame", {
  maze <- efe_act(t_maze(), c(4, 1))
  for (action in list(4, "cue", factor("cue"), c(place = 4), list(side = 1, place = "cue"), g(4))) {
    expect_identical(efe_act(t_maze(), action), maze)
  }
  seen <- efe_observe(maze, c(4, NA, 2))
  for (same in list(
    c("cue", NA, "right"), c(cue = 2, place = 4), data.frame(cue = "right", place = 4)
  )) {
    expect_identical(efe_observe(maze, same), seen)
  }
  batch <- efe_act(t_maze(agents = 3), c("cue", "cue", "left"))
  trials <- data.frame(cue = factor(c("right", "left", NA)), reward = c(1, 1, 2))
  expect_near(efe_observe(batch, trials)$belief$side["left", ], c(0, 1, 0.9))
  expect_error(
    efe_observe(maze, c(0, 1, 1)), "has 0 for `A\\$place`.*1 to 4", class = "gpuarray_argument"
  )
  expect_error(efe_observe(maze, c(cue = "up")), "`left`, `right`", class = "gpuarray_argument")
  expect_error(efe_observe(maze, 1:2), "3: one for each", class = "gpuarray_shape")
  expect_error(efe_observe(batch, trials[1:2, ]), "3 agents", class = "gpuarray_shape")
  expect_error(efe_act(maze, NA), "none for `B\\$place`", class = "gpuarray_argument")
  expect_error(efe_plan(list()), "efe_agent", class = "gpuarray_type")
})

# ---- Agents as values ----

test_that("an agent survives saving, and one that was damaged is refused", {
  saved <- readRDS(test_path("fixtures", "agents-v1.rds"))
  step <- pymdp_cases$t_maze_learning$episodes[[2]][[2]]
  expect_identical(saved$learner$format, 1L)
  plan <- efe_plan(efe_learn(saved$learner))
  expect_near(plan$posterior, step$posterior$values, 1e-5)
  expect_near(
    efe_plan(saved$batch)$posterior[, 2], efe_plan(efe_act(t_maze(precision = 2), "cue"))$posterior
  )
  expect_error(
    efe_plan(replace(saved$batch, "format", 2L)), "format 2.*update", class = "gpuarray_format"
  )
  set.seed(7)
  for (round in 1:150) {
    agent <- damage_list(saved$learner)
    outcome <- tryCatch(
      suppressWarnings(efe_plan(efe_learn(efe_observe(efe_act(agent, 1), c(1, 1, 1))))),
      error = identity
    )
    expect_s3_class(outcome, c("efe_plan", "error"))
  }
  expect_error(
    efe_plan(replace(saved$batch, "states", list(c(5L, 2L)))), "damaged", class = "gpuarray_format"
  )
})

test_that("agents and plans print and plot", {
  agent <- efe_observe(efe_act(t_maze(), "cue"), c(4, 1, 2))
  expect_output(
    print(agent), "16 policies of 2 steps.*place \\(4\\).*1 observation:.*side: right \\(1.00\\)"
  )
  expect_output(print(efe_plan(agent)), "place: right.*information_gain")
  batch <- t_maze(agents = 2, C = list(reward = c(0, 1, -Inf)))
  expect_output(print(batch), "2 agents")
  expect_output(print(efe_plan(batch)), "mean over 2 agents")
  path <- tempfile()
  pdf(path, compress = FALSE, useKerning = FALSE)
  before <- par(c("mar", "mfrow"))
  plot(agent)
  plot(batch, agent = 2)
  plot(efe_plan(batch), agent = 2)
  expect_identical(par(c("mar", "mfrow")), before)
  expect_error(plot(batch, agent = 3), "`agent`", class = "gpuarray_argument")
  dev.off()
  drawn <- readLines(path, warn = FALSE)
  for (text in c("(side)", "(now)", "(information gain)", "(information_gain)")) {
    expect_true(any(grepl(text, drawn, fixed = TRUE, useBytes = TRUE)), label = text)
  }
})
