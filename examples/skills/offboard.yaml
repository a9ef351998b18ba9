name: offboard
description: End an employee's contract, close their accounts, and see that their laptop comes back.
tools: [directory.get_person, directory.unlist_person, hr.end_contract, it.get_access, it.revoke_access]
params:
  employee: {type: string, pattern: "^E-[0-9]+$", description: "Such as E-1001."}
  last_day: {type: string, format: date, description: "Such as 2027-01-31."}
plan:
  steps:
    - id: person
      tool: directory.get_person
      args: {employee: "{{ params.employee }}"}
    - id: access
      tool: it.get_access
      args: {employee: "{{ params.employee }}"}
    - id: contract
      tool: hr.end_contract
      args: {employee: "{{ params.employee }}", last_day: "{{ params.last_day }}"}
      show: {name: "{{ steps.person.name }}"}
    - id: accounts
      tool: it.revoke_access
      for_each: steps.access.systems
      args: {employee: "{{ params.employee }}", system: "{{ item }}"}
      show: {name: "{{ steps.person.name }}"}
    - id: laptop
      depends_on: [contract, accounts]
      input: "Collect the laptop {{ steps.access.laptop }} from {{ steps.person.name }}. Where is it now?"
    - id: unlist
      depends_on: [laptop]
      tool: directory.unlist_person
      args: {employee: "{{ params.employee }}"}
  answer: >-
    {{ steps.person.name }} leaves on {{ params.last_day }}. Accounts closed: {{ size(steps.accounts) }}.
    Laptop {{ steps.access.laptop }}: {{ steps.laptop }}
