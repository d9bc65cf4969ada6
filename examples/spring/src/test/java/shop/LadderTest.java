package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class LadderTest {
  @Test
  void matchesEveryPublishedVector() throws IOException {
    var file = new ObjectMapper().readTree(new File("../../docs/ladder-vectors.json"));
    assertThat(file.get("vectors")).isNotEmpty().allSatisfy(vector -> {
      var keys = vector.get("BCC").valueStream().map(JsonNode::asText).toList();
      assertThat(Ladder.route(file.get("name").asText(), vector.get("seconds").asLong()))
          .isEqualTo(new Ladder(vector.get("exchange").asText(), keys));
    });
  }

  @Test
  void refusesLessThanASecond() {
    assertThatIllegalArgumentException().isThrownBy(() -> Ladder.route("reminders", 0));
  }
}
