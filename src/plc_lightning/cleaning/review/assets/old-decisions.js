// By row, the last decision that a page of an earlier release has stored, where the folder lacks it.
function oldDecisions() {
  const histories = new Map();
  const stores = OLD_STORES.filter((prefix) => prefix !== FIRST_STORE);
  const rowsByKey = once(() => new Map(allRows.map((row) => [escaped(keyOf(row)), row])));
  for (const [key, value] of data.storage.wasShared ? under(FIRST_STORE) : []) {
    const [row, decision] = [rowsByKey().get(key), data.classes.find((each) => escaped(each) === value)];
    if (row !== undefined && decision !== undefined && trustedOf(row) === null) addTo(histories, row, { decision, time: 1 });
  }
  eachChange(stores.flatMap(stepsIn), (row, change, time) => addTo(histories, row, { ...change, time }));

  // Their files had no stamps, so the folder's checks came from the download that is most like them.
  const checked = [...histories].filter(([row]) => trustedOf(row) !== null);
  const likeness = (time) => checked.filter(([row, steps]) => steps.findLast((step) => step.time <= time)?.decision === trustedOf(row)).length;
  const earlier = stores.flatMap((prefix) => under(`${prefix}download:`)).filter(([name]) => !name.startsWith(data.storage.round));
  const [[, handed] = [0, 0]] = earlier.map(([, time]) => [likeness(+time), +time]).sort((a, b) => b[0] - a[0] || b[1] - a[1]);
  const isNews = (row, { decision, blind, time }) =>
    decision === trustedOf(row) ? blind && decision !== DROP && !wasAsked().has(row) : trustedOf(row) === null || time > handed;
  return [...histories].map(([row, steps]) => [row, steps.at(-1)]).filter(([row, last]) => isNews(row, last));
}
