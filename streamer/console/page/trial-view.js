// Shows the record of a pasted text.
import { MODEL_TIMEOUT_MS, requestApi } from "./api.js";
import { showCorrections } from "./browser-corrections.js";
import { createElement, createLabel, createSelect } from "./elements.js";
import { fetchProblems } from "./record.js";
import { isServer, session } from "./session.js";
import { createTextForm } from "./text-form.js";
import { translate } from "./translations.js";
import { createUnstoredRecordPanel } from "./unstored-record.js";

const EXAMPLES = {
  commands: "因客流不足，准：2026年3月5日至7日洛阳龙门开G3190/87次、2026年3月6日合肥南开G3188/9次停运。",
  incidents: "一列货物列车在区间运行时脱轨8辆，造成3人死亡、2人重伤，直接经济损失约620万元。",
  hazards: "巡检发现上行线连续三根轨枕的扣件松动，弹条缺失一个。",
  reports:
    "货物列车在区间运行时脱轨。现场勘查发现，钢轨焊缝存在疲劳裂纹。调查认为，探伤漏检是事故的主要原因。建议工务段缩短探伤周期。",
  literature:
    "针对风电功率波动大、难以预测的问题，提出一种基于注意力机制的短期风电功率预测方法。算例表明，该方法降低了预测误差。",
};

export function createTrialView() {
  const { tasks, task_info } = session.choices;
  const taskSelect = createSelect(
    tasks.map((task) => [task, translate(task)]),
    tasks[0],
    { name: "task" },
  );
  const issueDateField = createLabel(
    translate("issueDay"),
    createElement("input", { name: "issued_at", type: "date" }),
  );
  const corrections = !isServer() && createElement("section.panel", { id: "corrections" });
  const refreshCorrections = () => corrections && showCorrections(corrections);
  const node = createTextForm({
    name: "try",
    controls: [createLabel(translate("task"), taskSelect), issueDateField],
    getExample: () => EXAMPLES[taskSelect.value] ?? task_info[taskSelect.value].example,
    async fetchResult({ task, text, issued_at }) {
      const input = { text, issued_at: issued_at || null };
      const record = await requestApi(`try/${task}`, { body: input, timeoutMs: MODEL_TIMEOUT_MS });
      return { task, ...input, record, source: null, problems: await fetchProblems({ record, text }) };
    },
    renderResult: (item) => createUnstoredRecordPanel(item, refreshCorrections),
  });
  taskSelect.value ||= tasks[0];
  taskSelect.onchange = () => (issueDateField.hidden = !task_info[taskSelect.value].uses_issue_date);
  taskSelect.onchange();
  if (corrections) node.append(corrections);
  return { node, select: refreshCorrections };
}
