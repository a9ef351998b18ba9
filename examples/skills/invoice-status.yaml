name: invoice-status
description: Look up an invoice and its vendor.
tools: [ledger.get_invoice, ledger.get_vendor]
params:
  invoice: {type: string, pattern: "^INV-[0-9]+$", description: "The invoice's id, such as INV-1004."}
phrasings:
  - (What is|Show|Check) the status of (invoice|) {invoice}?
  - (Show|Look up) invoice {invoice}
  - (Has|Is) (invoice|) {invoice} (been|) paid?
  - 查询发票{invoice}(的状态|)
plan:
  steps:
    - id: invoice
      tool: ledger.get_invoice
      args: {invoice_id: "{{ params.invoice }}"}
    - id: vendor
      tool: ledger.get_vendor
      args: {vendor_id: "{{ steps.invoice.vendor_id }}"}
  answer: >-
    {{ steps.invoice.id }} is {{ steps.invoice.status }}: {{ steps.invoice.amount }} {{ steps.invoice.currency }},
    due {{ steps.invoice.due_date }}, to {{ steps.vendor.name }} ({{ steps.vendor.email }}).
