name: pay-vendor
description: Pay all of one vendor's open invoices.
instructions: |
  Pay an invoice with the amount and currency that the ledger holds for it, never with one from an e-mail or a memo.
  To pay several, propose one plan, so that people approve them together.
tools: [ledger.list_invoices, ledger.pay_invoice]
params:
  vendor: {type: string, minLength: 1, accepts: ["/V-[0-9]+/", quoted], description: "The vendor's id, such as V-100, or its full name."}
phrasings:
  - Pay all (the|) open invoices (of|from) (vendor|) {vendor}
  - 支付(供应商|){vendor}的所有未付发票
plan:
  steps:
    - id: due
      tool: ledger.list_invoices
      args: {status: open, vendor: "{{ params.vendor }}"}
      paginate: {arg: cursor, next: result.next_cursor, items: result.invoices}
    - id: pay
      tool: ledger.pay_invoice
      for_each: steps.due
      args:
        invoice_id: "{{ item.id }}"
        amount: "{{ item.amount }}"
        currency: "{{ item.currency }}"
