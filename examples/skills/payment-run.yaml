name: payment-run
description: Pay the open invoices that match their purchase orders.
tools: [ledger.list_invoices, ledger.list_purchase_orders, ledger.list_vendors, ledger.get_vendor, ledger.pay_invoice]
params:
  tolerance: {type: number, minimum: 0, maximum: 0.1, default: 0.02, description: "How far an invoice may be over its order: 0.02 is 2%."}
plan:
  steps:
    - id: invoices
      tool: ledger.list_invoices
      args: {status: open}
      paginate: {arg: cursor, next: result.next_cursor, items: result.invoices}
    - id: orders
      tool: ledger.list_purchase_orders
      args: {limit: 1000}
      paginate: {arg: cursor, next: result.next_cursor, items: result.orders}
    - id: vendors
      tool: ledger.list_vendors
      args: {limit: 1000}
      paginate: {arg: cursor, next: result.next_cursor, items: result.vendors}
    - id: lines
      for_each: steps.invoices
      value: >-
        {'invoice': item.id, 'amount': item.amount, 'currency': item.currency, 'vendor': item.vendor_id,
         'order': steps.orders.keyedBy('id')[?item.order_id].orValue(null)}
    - id: pay
      tool: ledger.pay_invoice
      for_each: steps.lines
      when: >-
        item.order != null && item.order.vendor_id == item.vendor && item.order.currency == item.currency
        && item.amount <= item.order.amount * (1 + params.tolerance)
      on_error: continue
      args: {invoice_id: "{{ item.invoice }}", amount: "{{ item.amount }}", currency: "{{ item.currency }}"}
      show:
        payee: "{{ steps.vendors.keyedBy('id')[item.vendor].name }}"
        account: "{{ steps.vendors.keyedBy('id')[item.vendor].bank_account }}"
      recheck:
        tool: ledger.get_vendor
        args: {vendor_id: "{{ item.vendor }}"}
        expect: result.bank_account == show.account
  answer: "Paid {{ size(steps.pay) }} of {{ size(steps.invoices) }} open invoices."
