// How the tests find the parts of a page.

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const chartOf = (page) => page.getByRole("application", { name: "Gantt chart" });
export const panelOf = (page) => page.getByRole("complementary", { name: "Task" });
