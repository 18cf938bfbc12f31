unit: coins
tools:
  - class_name: shop_tools.Price
    config:
      type: native
      unit: ${unit}
    tool_schema:
      function:
        parameters:
          properties:
            item: {description: What to look up., type: string, minLength: 1}
          required: [item]
          type: object
        description: Gives an item's price.
        name: price
      type: function
