name: pay-list
description: Pay the invoices in a list, such as a spreadsheet saved as CSV.
tools: [ledger.pay_invoice]
params:
  rows:
    type: array
    minItems: 1
    description: A row for each invoice.
    items:
      type: object
      required: [invoice_id, amount, currency]
      properties:
        invoice_id: {type: string, title: Invoice}
        amount: {type: number, exclusiveMinimum: 0}
        currency: {type: string, pattern: "^[A-Z]{3}$"}
plan:
  steps:
    - id: pay
      tool: ledger.pay_invoice
      for_each: params.rows
      on_error: continue
      args:
        invoice_id: "{{ item.invoice_id }}"
        amount: "{{ item.amount }}"
        currency: "{{ item.currency }}"
