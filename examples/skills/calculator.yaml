name: calculator
description: Work out sums in exact decimals.
instructions: Never do arithmetic on amounts yourself. Use the calculator, and copy its digits.
tools: [calculator.calculate]
params:
  expression: {type: string, description: "Such as round(1204.55 * 1.19, 2)."}
plan:
  steps:
    - id: result
      tool: calculator.calculate
      args: {expression: "{{ params.expression }}"}
