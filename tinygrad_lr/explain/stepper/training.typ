// The last slide: the training view at its last update. This follows page/charts.js.

#let colours = ("#2f7ed8", "#e8710a", "#1e9e6a", "#d6336c", "#8a5cd6", "#a6761d", "#12a4b8", "#8b93a1", "#9aad00", "#d94fd0").map(rgb)
#let (accent, bar-colour, faint, line-colour) = ("#0b6b4f", "#a13d00", "#566070", "#d3d9e0").map(rgb)

#let labels(ends) = ends.map(words => text(size: 0.8em, fill: faint, words))
#let titled(title, value, body) = [#strong(title) #h(0.4em) #text(fill: accent, weight: "bold", value) #block(body)]

#let plot(chart, layers) = {
  let (low, name, high) = labels(chart.up)
  let area = box(width: 100%, height: 100%, stroke: 0.7pt + line-colour, layers)
  let up = align(right, stack(high, 1fr, rotate(-90deg, reflow: true, name), 1fr, low))
  grid(columns: (auto, 1fr), rows: (230pt, auto), gutter: 5pt, up, area, [], labels(chart.across).join(h(1fr)))
}

#let cost-curve(chart) = {
  let points = chart.points.map(((x, y)) => (x * 1%, y * 1%))
  plot(chart, curve(stroke: (paint: accent, thickness: 2pt, join: "round"), curve.move(points.first()), ..points.map(curve.line)))
}

#let marker(class) = {
  let fill = colours.at(class)
  (circle(width: 7pt, fill: fill), polygon.regular(size: 9pt, fill: fill), square(size: 6pt, fill: fill)).at(calc.rem(class, 3))
}

// `winners` has the class that wins at each point of the grid.
#let boundary(chart, winners) = {
  let tints = colours.map(colour => colour.lighten(78%).components(alpha: false).map(part => int(part / 100% * 255)))
  let pixels = bytes(winners.map(class => tints.at(class)).flatten())
  plot(chart, {
    place(image(pixels, format: (encoding: "rgb8", width: chart.side, height: chart.side), width: 100%, height: 100%, fit: "stretch"))
    for (x, y, class) in chart.points { place(dx: x * 1% - 3.5pt, dy: y * 1% - 3.5pt, marker(class)) }
  })
  align(center, chart.classes.enumerate().map(((class, name)) => box(marker(class)) + text(size: 0.8em, " " + name)).join(h(1em)))
}

#let bars(chart, sizes) = {
  let rows = chart.names.zip(sizes).map(((name, (size, length))) => (
    name, box(width: 100%, stroke: 0.7pt + line-colour, box(width: length * 1%, height: 0.9em, fill: bar-colour)), text(fill: bar-colour, size),
  ))
  grid(columns: (auto, 1fr, auto), gutter: 6pt, align: horizon, ..rows.flatten(), [], labels(chart.across).join(h(1fr)))
}

#let charts(training) = {
  let frame = training.frames.last()
  let shown = (
    if training.cost != none { titled("Cost", frame.cost, cost-curve(training.cost)) },
    if training.boundary != none { titled("Decision boundary", frame.accuracy, boundary(training.boundary, training.winners)) },
    if training.gradients != none { titled("Size of each gradient", "", bars(training.gradients, frame.sizes)) },
  ).filter(chart => chart != none)
  grid(columns: (1fr,) * shown.len(), column-gutter: 2em, ..shown)
}
