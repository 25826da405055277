# Categorical models, and what their agents must do, worked out on the joint state in plain R.

random_distributions <- function(extents, zeros = 0.25) {
  size <- extents[1]
  count <- prod(extents[-1])
  weights <- matrix(runif(size * count) * (runif(size * count) > zeros), size)
  weights[cbind(sample.int(size, count, TRUE), seq_len(count))] <- 1
  array(proportions(weights, 2), extents)
}

factored_problem <- function(states, actions, outcomes, depends, horizon, zeros = 0.25) {
  list(
    A = Map(
      function(count, factors) random_distributions(c(count, states[factors]), zeros), outcomes,
      depends
    ),
    B = Map(
      function(size, count) random_distributions(c(size, size, count), zeros), states, actions
    ),
    C = lapply(outcomes, function(count) matrix(rnorm(count * horizon), count)),
    belief = lapply(states, function(size) c(random_distributions(size, zeros))), depends = depends,
    policies = efe_policies(actions, horizon)
  )
}

# Outcomes x every joint state of all the factors.
joint_likelihood <- function(table, factors, states) {
  places <- arrayInd(seq_len(prod(states)), states)[, factors, drop = FALSE]
  columns <- array(seq_len(prod(states[factors])), states[factors])[places]
  matrix(table, nrow(table))[, columns, drop = FALSE]
}

joint_of <- function(parts) {
  Reduce(function(joint, part) kronecker(part, joint), parts)
}

# Information is the mutual information of outcome and state, from their joint table.
joint_scores <- function(problem) {
  states <- lengths(problem$belief)
  likelihoods <- Map(joint_likelihood, problem$A, problem$depends, list(states))
  of_policy <- function(policy) {
    belief <- joint_of(problem$belief)
    sums <- 0
    for (time in seq_len(nrow(policy))) {
      belief <- c(
        joint_of(Map(function(moves, u) moves[, , u], problem$B, policy[time, ])) %*% belief
      )
      for (m in seq_along(likelihoods)) {
        both <- t(t(likelihoods[[m]]) * belief)
        outcomes <- rowSums(both)
        wanted <- problem$C[[m]][, time]
        preferred <- wanted - log(sum(exp(wanted)))
        sums <- sums + c(
          sum((outcomes * preferred)[outcomes > 0]),
          sum((both * log(both / outer(outcomes, belief)))[both > 0]),
          -sum((both * log(likelihoods[[m]]))[both > 0])
        )
      }
    }
    sums
  }
  terms <- apply(problem$policies, 3, of_policy)
  total <- -terms[1, ] - terms[2, ]
  data.frame(
    risk = total - terms[3, ], ambiguity = terms[3, ], utility = terms[1, ],
    information_gain = terms[2, ], novelty = 0, total = total
  )
}

problem_agent <- function(problem, ...) {
  names(problem)[names(problem) == "belief"] <- "D"
  do.call(efe_agent, c(problem, list(...)))
}

expect_near <- function(value, expected, tolerance = 1e-11, label = NULL) {
  value <- as.double(unlist(value))
  expected <- as.double(unlist(expected))
  expect_identical(length(value), length(expected), label = label)
  expect_lte(max(ifelse(value == expected, 0, abs(value - expected))), tolerance, label = label)
}

# The maze of Friston and others (2015): the centre, two arms and a cue, and which arm pays.
t_maze <- function(...) {
  places <- c("centre", "left", "right", "cue")
  sides <- c("left", "right")
  rewards <- array(c(1, 0, 0), c(3, 4, 2), list(c("none", "food", "shock"), places, sides))
  rewards[, 2:3, ] <- c(0, 0.9, 0.1, 0, 0.1, 0.9, 0, 0.1, 0.9, 0, 0.9, 0.1)
  cues <- array(0.5, c(2, 4, 2), list(sides, places, sides))
  cues[, 4, ] <- diag(2)
  parts <- list(
    A = list(place = `dimnames<-`(diag(4), list(places, places)), reward = rewards, cue = cues),
    B = list(
      place = array(diag(4)[, rep(1:4, each = 4)], c(4, 4, 4), list(places, places, places)),
      side = `dimnames<-`(diag(2), list(sides, sides))
    ),
    C = list(reward = c(0, 3, -3)), D = list(place = c(1, 0, 0, 0)), horizon = 2
  )
  do.call(efe_agent, utils::modifyList(parts, list(...)))
}
