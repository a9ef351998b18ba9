name: echo
description: Send a text to the echo server and back, to test a connection.
tools: [echo.echo]
params:
  text: {type: string}
plan:
  steps:
    - id: reply
      tool: echo.echo
      args: {text: "{{ params.text }}"}
