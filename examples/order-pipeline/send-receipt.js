/** @param {{data: {item: string, count: number, cents: number}}} event */
exports.handler = async (event) => {
  const { item, count, cents } = event.data;
  console.log(`receipt: ${count} x ${item}, ${(cents / 100).toFixed(2)}`);
};
